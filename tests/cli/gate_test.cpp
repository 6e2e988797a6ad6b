#include "support/drivers.h"
#include "support/gated.h"

namespace vkpool::test {
namespace {

void check_fails(const Ran& ran, std::string_view message, int exit_code = 1) {
  CHECK_EQ(ran.exit_code, exit_code);
  CHECK_HAS(ran.out + ran.err, message);
}

TEST_CASE("a shape that starts to vary fails the gate, and its tag is named") {
  const Ran ran = Gated().gate_on(program_with("b=$x1024#attention -b"));
  check_fails(ran, "By tag: 'attention' (1 → 20 shapes, +19 misses");
  CHECK_HAS(ran.out, "reuse: 92.68% → 46.34%");
  // The baseline has 3 misses in 41 requests and a point is less than one, so the fourth is over.
  CHECK_HAS(ran.out,
            "First over the limit at event 9: id 'b', [2, 1024] f32, 'attention', line 10");
  CHECK_HAS(ran.out,
            "the program asks for less (-432.0 KB), and the allocator wastes more (+760.0 KB)");
  CHECK_LACKS(ran.out, "'conv'");
}

TEST_CASE("a doubled size at unchanged reuse fails the gate, and its tag is named") {
  const Ran ran = Gated().gate_on(program_with("b=256x1024#attention -b"));
  check_fails(ran, "By tag: 'attention' (+512.0 KB live at once");
  CHECK_HAS(ran.out, "By shape: '[256, 1024] f32'");
  CHECK_HAS(ran.out, "the program asks for more (+512.0 KB), and the allocator wastes the same");
  CHECK_HAS(ran.out, "First over the limit at event 4");
  CHECK_LACKS(ran.out, "reuse:");
}

TEST_CASE("a leak of one buffer per step fails the gate, and its tag is named") {
  const Ran ran = Gated("-p bump").gate_on(program_with("b=128x1024#attention -b l$=8KB#history"));
  check_fails(ran, "live at the end: 1.0 MB → 1.2 MB");
  CHECK_HAS(ran.out, "By tag: 'history' (new, +160.0 KB live at once");
  CHECK_HAS(ran.out, "id 'l7'");  // 5% of 1 MB is 6.4 of them.
}

TEST_CASE("a leak too small for the limits is pointed out, and --max-leak fails on it") {
  const Gated gated("-p direct");
  check_fails(gated.gate_on(program_with("b=128x1024#attention -b l$=64#history")),
              "t has begun to leak: 1.2 KB pile up, from 'history'", 0);
  check_fails(gated.gate("--max-leak 0"), "leaked: 1.2 KB is above --max-leak 0");
}

TEST_CASE("the printed command accepts a change, but not one past an absolute limit") {
  const Gated gated;
  gated.folder.write("it's/t.json", program_with("b=256x1024#attention -b"));
  const std::string gate = R"(vkpool gate "it's" --baseline base.json)";
  const Ran absolute = gated.run(gate + " --max-footprint 2MB");
  check_fails(absolute, "A new baseline would not mend this");
  CHECK_LACKS(absolute.out, "--update");
  CHECK_EQ(gated.run("eval \"$(" + gate + " | tail -1)\" && " + gate).exit_code, 0);
  check_fails(gated.gate(), "clearly better than the baseline. Tighten it", 0);
}

TEST_CASE("the printed command reads the trace as the failed run did") {
  const TempDir folder;
  folder.write("p.json", R"({"traceEvents":[
    {"name":"[memory]","ts":1,"args":{"Addr":16,"Bytes":64,"Device Type":1,"Device Id":0}},
    {"name":"[memory]","ts":2,"args":{"Addr":16,"Bytes":9000000}}]})");
  const std::string gate = "vkpool gate p.json --baseline b.json --trace-device cpu --limit rank=9";
  const std::string accept =
      shell(folder, gate + " --format json").json()["gate"]["accept_command"];
  CHECK_HAS(accept, "rank=9");
  CHECK_EQ(shell(folder, accept + " && " + gate).exit_code, 0);
}

TEST_CASE("the gate never passes by accident") {
  const Gated gated;
  const std::string baseline = gated.read("base.json");
  gated.folder.write("u.json", usual_program());
  const auto edited = [&](const std::string& edit, const std::string& options = "") {
    return gated.run("sed '" + edit + "' base.json >b.json; vkpool gate t.json --baseline b.json " +
                     options);
  };
  CHECK_EQ(gated.gate().exit_code, 0);
  check_fails(gated.run("vkpool gate t.json --baseline none.json"), "'none.json' does not exist",
              2);
  check_fails(gated.run("vkpool gate u.json --baseline base.json"),
              "t under shape-pool: the baseline has this entry, on sim, but the run has no result");
  check_fails(gated.gate("u.json"), "the baseline has no entry for this result");
  check_fails(gated.gate("-p shape-pool -p bump --partial"),
              "the baseline has no entry for this result");
  check_fails(edited(R"(s/"sim"/"vulkan:other"/)", "-d sim"),
              "has entries for 'vulkan:other', and none for 'sim'");
  check_fails(edited(R"(s/Granularity":1/Granularity":64/)"),
              "it has the baseline's name, but other 'limits'");
  check_fails(edited(R"(s/"ok"/"out_of_memory"/)"), "the baseline's own run did not finish");
  check_fails(edited(R"(s/"version": 1/"version": 2/)"), "upgrade vkpool", 2);
  check_fails(edited("/peak_live_bytes/d"), "result 1: 'peak_live_bytes' is missing", 2);
  check_fails(edited("3i<<<<<<< HEAD"), "merge conflict", 2);
  check_fails(gated.gate("--budget 1MB"), "the policy did not finish: out_of_memory");
  check_fails(gated.gate("--budget 1GB"), "made with other settings");
  check_fails(gated.gate("--min-reuse-rate 90"), "write 90%", 2);
  gated.folder.write("limits.json", R"({"overrides":[{"trace":"typo","max-footprint":1}]})");
  check_fails(gated.gate("--config limits.json"), "matches nothing", 2);

  for (const std::string options : {"", "--update"}) {
    check_fails(gated.gate_on(events("| clear"), options), "the trace has no requests");
    check_fails(gated.gate_on(R"({"format":"vkpool-trace","recording":true})"
                              "\n" +
                                  usual_program(),
                              options),
                "the recording was cut short, so its peak");
    check_fails(gated.gate_on(events("-a"), options), "t.json:1", 2);
  }
  CHECK_EQ(gated.read("base.json"), baseline);
}

TEST_CASE("a limit on a figure that the trace lacks does not pass") {
  const Gated gated;
  check_fails(gated.gate("--update --warmup 99 --min-steady-reuse-rate 50%"), "cannot be checked");
  check_fails(gated.gate("--max-heap-peak-growth 3=1%"), "no such heap");
  CHECK_EQ(gated.gate_on(events("a=64 b=64"), "--update").exit_code, 0);
  check_fails(gated.gate("--max-steady-reuse-drop 1%"), "no request follows the warm-up");
  check_fails(gated.gate("--max-leak 0"), "put a mark at each step");
}

TEST_CASE("a tag whose leak makes larger requests miss is blamed, not those requests") {
  const Ran ran =
      Gated("-p size-multimap").gate_on(program_with("b=128x1024#attention -b l$=64#history"));
  check_fails(ran, "By tag: 'history'");
  CHECK_LACKS(ran.out, "By tag: 'attention'");
}

TEST_CASE("a baseline is the same whatever the order and the threads, and has no times") {
  const Ran ran = shell(
      "cd $TRACES/real; one=$OLDPWD/1.json; two=$OLDPWD/2.json\n"
      "vkpool gate unet-varsize.json resnet18-infer.json -p bump -p direct -j 1 --baseline $one "
      "--update >&2 &&"
      "vkpool gate resnet18-infer.json unet-varsize.json -p direct -p bump -j 4 --baseline $two "
      "--update >&2 && cmp $one $two && cat $one");
  REQUIRE_EQ(ran.exit_code, 0);
  CHECK_EQ(ran.json()["format"], "vkpool-report");
  CHECK_EQ(ran.json()["results"][0]["trace"], "resnet18-infer");
  CHECK_LACKS(ran.out, "seconds");
}

TEST_CASE(
    "an update from some traces keeps the others only with --partial, and says what it drops") {
  const Gated gated("-p bump --budget 1GB --warmup 3");
  gated.folder.write("u.json", usual_program());
  const std::string other = "vkpool gate u.json --baseline base.json ";
  check_fails(gated.run(other + "--update --partial"), "kept 1 from before", 0);
  CHECK_EQ(gated.run("vkpool gate . --baseline base.json --format json")
               .json()["results"][1]["budget_bytes"],
           1 << 30);
  check_fails(gated.run(other + "--partial"), "Not part of this run", 0);
  CHECK_HAS(gated.run(other + "--update").err, "dropped from the baseline: t under bump. ");
  CHECK_EQ(gated.run(other).exit_code, 0);
}

TEST_CASE("no output replaces the baseline, and no update replaces another kind of file") {
  const Gated gated;
  const std::string baseline = gated.read("base.json");
  check_fails(gated.gate("-o base.json"), "also an input", 2);
  check_fails(gated.gate("--update --junit ./base.json"), "two outputs", 2);
  check_fails(gated.gate("--update -p bump --max-footprint 1KB"), "The baseline was not written");
  CHECK_EQ(gated.read("base.json"), baseline);
  gated.folder.write("notes.json", "{}");
  check_fails(gated.run("vkpool gate t.json --baseline notes.json --update"), "this is no baseline",
              2);
  CHECK_EQ(gated.read("notes.json"), "{}");
}

TEST_CASE("a plain report serves as a baseline") {
  const Gated gated;
  CHECK_EQ(gated.run("rm base.json; vkpool replay t.json -d sim -o base.json").exit_code, 0);
  CHECK_EQ(gated.gate("--max-steady-reuse-drop 0 --max-reuse-drop 0").exit_code, 0);
  check_fails(gated.gate_on(program_with("b=9MB#attention -b")),
              "The tags that weigh most: 'attention'");
}

TEST_CASE("driver: a baseline from a real device is repeatable, and picks that device again") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const Gated gated("-p bump -d vulkan");
  const std::string baseline = gated.read("base.json");
  CHECK_EQ(gated.gate("--format json").json()["results"][0]["device"], driver.adapter().info.id);
  CHECK_EQ(gated.gate("--update").exit_code, 0);
  CHECK_EQ(gated.read("base.json"), baseline);
  check_fails(gated.gate("-d sim"), "this is a different device");
}

TEST_CASE("diff explains two traces of one name without a verdict") {
  const TempDir folder;
  folder.write("old/t.json", usual_program());
  folder.write("new/t.json", program_with("b=256x1024#attention -b"));
  const Ran ran = shell(folder, "vkpool diff old new -p shape-pool");
  check_fails(ran, "By tag: 'attention' (+512.0 KB live at once", 0);
  CHECK_HAS(ran.out, "new/t.json at event 4 asks for id 'b', [256, 1024] f32");
  CHECK_HAS(shell(folder, "vkpool diff old old").out, "No event differs");
  check_fails(shell(folder, "vkpool diff old -p bump"), "one trace and two policies", 2);
}

TEST_CASE("diff finds the first event at which two policies differ") {
  const TempDir folder;
  folder.write("t.json", events("a=2MB -a b=2MB -b c=1MB#small"));
  const auto difference =
      shell(folder, "vkpool diff t.json -p size-multimap -p shape-pool --format json")
          .json()["differences"][0];
  CHECK_EQ(difference["first_difference"]["before"]["event"], 4);
  CHECK_EQ(difference["first_difference"]["before"]["action"], "reuses block 0 at offset 0");
  CHECK_EQ(difference["explanation"]["allocator_wastes_more_bytes"], 1 << 20);
  CHECK_EQ(difference["explanation"]["tags"][0]["tag"], "small");
  CHECK_HAS(shell(folder, "vkpool diff t.json -p size-multimap -p shape-pool --budget 2MB").out,
            "shape-pool fails");
}

}  // namespace
}  // namespace vkpool::test
