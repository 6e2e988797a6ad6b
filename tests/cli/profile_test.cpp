#include <fmt/format.h>

#include "support/drivers.h"
#include "support/profiled.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

/// The text output, with runs of spaces made one so that a row can be matched.
std::string profile_text(const std::string& script, const std::string& options) {
  const TempDir folder;
  folder.write("t.json", events(script));
  const Ran ran =
      shell(folder, "set -o pipefail; vkpool profile --full t.json " + options + " | tr -s ' '");
  CHECK_MESSAGE(ran.exit_code == 0, ran.err);
  return ran.out;
}

TEST_CASE("a decoder's cache is called growing, and blamed for shape-pool's overhead") {
  const Ran ran = shell("vkpool profile $TRACES/real/gpt2-decode.json -p shape-pool");
  CHECK_HAS(ran.out, "Nothing leaks");
  CHECK_HAS(ran.out, "Growing, not leaking");
  CHECK_HAS(ran.out, "5.87× the live peak. The cause is the growing tensors");
  CHECK_HAS(ran.out, "outgrown, from 'aten::cat'");
}

TEST_CASE("under changing image sizes the pool holds on, and nothing leaks") {
  const Ran ran = shell("vkpool profile $TRACES/real/unet-varsize.json -p shape-pool");
  CHECK_HAS(ran.out, "Nothing leaks");
  CHECK_HAS(ran.out, "the pool holds on");
  CHECK_LACKS(ran.out, "Growing");
}

TEST_CASE("a cache keyed by shape: idle bytes by key, dead keys, and the effect of a cap") {
  // [n, n] for n = 10, 20, … 1000. All but the last lie idle: 400 × (1² + … + 99²) bytes.
  const std::string text =
      profile_text(repeat(1, 100, "a=$0x$0 -a"), "-p shape-pool -p shape-pool:max_cached=4MB");
  CHECK_HAS(text, "Idle bytes by key at the peak (10 of 99)");
  CHECK_HAS(text, "[990, 990] f32 1 3.7 MB 1 0 never");
  CHECK_HAS(text, "100 of 100 keys are never hit; they hold 125.3 MB idle");
  CHECK_HAS(text, "shape-pool 0.00% n/a 100 129.1 33.84×");
  // Under the cap, the last request and the one before it.
  CHECK_HAS(text, "shape-pool:max_cached=4MB 0.00% n/a 100 7.6 1.98×");
}

TEST_CASE("rounds of changing size: live and reserved at each end tell holding on from a leak") {
  const std::string text = profile_text(
      "| a=20MB -a | a=12MB -a | a=145MB -a | a=16MB -a | a=9MB -a", "-p size-multimap");
  CHECK_HAS(text, "live at end MB size-multimap misses size-multimap MB at end");
  CHECK_HAS(text, "step 1 3 1 1 12.0 0.0 0 20.0");
  CHECK_HAS(text, "step 4 12 1 1 9.0 0.0 0 165.0");
  CHECK_HAS(text, "Nothing leaks");
  CHECK_HAS(text, "the pool holds on: at the end it keeps 165.0 MB while 0 B is live");
}

TEST_CASE("order decides the outcome: a failure shows free bytes, the hole and the pin") {
  const std::string options = "-p bump:chunk=1MB --budget 150MB";
  const std::string text = profile_text("a=80MB -a keep=2MB#loss b=100MB#batch", options);
  CHECK_HAS(text, "request id 'b', 104,857,600 bytes, 'batch', line 4");
  CHECK_HAS(text, "refused by budget");
  CHECK_HAS(text, "free 81,788,928 bytes (78.0 MB)");
  CHECK_HAS(text, "largest hole 81,788,928 bytes (78.0 MB)");
  CHECK_HAS(text, "80.0 MB 0 78.0 MB 78.0 MB 1 id keep ('loss', 2.0 MB, event 2)");
  CHECK_LACKS(profile_text("a=100MB -a keep=2MB b=80MB", options), "out_of_memory");
}

TEST_CASE("two of a hundred are never returned: each has its label, size and event") {
  const std::string text = profile_text(repeat(1, 100, "$=$KB#mesh$") + repeat(1, 16, "-$") +
                                            repeat(18, 63, "-$") + repeat(65, 100, "-$"),
                                        "");
  CHECK_HAS(text, "81.0 KB in 2 requests");
  CHECK_HAS(text, "64 mesh64 65,536 bytes 64.0 KB 63 64");
  CHECK_HAS(text, "17 mesh17 17,408 bytes 17.0 KB 16 17");
}

TEST_CASE("scratch space makes the peak: who is live, and that no policy could help") {
  const std::string text =
      profile_text("w=1MB#weights a=200MB#activation s=800MB#scratch t=800MB#scratch -s -t -a",
                   "-p size-multimap");
  CHECK_HAS(text, "scratch 2 1,600.0 MB 88.84%");
  CHECK_HAS(text, "No policy could help");
  CHECK_HAS(text, "held from the device 1,888,485,376");
}

TEST_CASE("driver: a profile's blocks are reconciled with the driver's own calls") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  folder.write("t.json", events("w=1MB a=2MB s=8MB t=8MB -s -t u=8MB"));
  const Ran ran = shell(folder, "vkpool profile t.json -p size-multimap -d vulkan --full");
  CHECK_HAS(ran.out, "the driver saw 4 vkAllocateMemory calls for 4 blocks");
}

TEST_CASE("one buffer, eight times the memory: the allocation beside its request, and a gate") {
  const std::string text = profile_text("buffer=768MB#mesh", "-p bump:chunk=6GB");
  CHECK_HAS(text, "6,442,450,944 0 buffer mesh 805,306,368 bytes 805,306,368 805,306,368 first");
  CHECK_HAS(text, "8.00× the live peak");

  const TempDir folder;
  folder.write("t.json", events("buffer=768MB"));
  const std::string gate = "vkpool replay t.json -d sim --max-overhead 2 -p ";
  CHECK_EQ(shell(folder, gate + "bump:chunk=6GB").exit_code, 1);
  CHECK_EQ(shell(folder, gate + "bump").exit_code, 0);
}

TEST_CASE("the verdict names separate requests, alignment, a missing cache and an early failure") {
  CHECK_HAS(profile_text(repeat(1, 5, "a=1MB! -a"), "-p shape-pool"), "The cause is \"separate\"");
  CHECK_HAS(profile_text(repeat(1, 64, "$=16@4096"), "-p bump:chunk=64KB"),
            "The cause is alignment");
  CHECK_HAS(profile_text(repeat(1, 5, "a=1MB -a"), "-p direct"), "it keeps nothing cached");
  CHECK_HAS(profile_text("a=60MB -a b=61MB -b c=500MB", "-p shape-pool --budget 100MB"),
            "60.0 MB were idle, and could have been given back. Even so, no policy could finish: "
            "event 4");
}

TEST_CASE("a profile's JSON has the contract's fields, stacks and a chosen moment") {
  const TempDir folder;
  folder.write("t.json", R"([{"op":"alloc","id":1,"size":100,"tag":"a","stack":["f","main"]},
    {"op":"alloc","id":2,"size":300,"tag":"b"},{"op":"return","id":2}])");
  const auto json = shell(folder, "vkpool profile t.json --at 2 --format json").json();
  CHECK_EQ(json["format"], "vkpool-profile");
  CHECK_EQ(json["requests"], 2);
  CHECK_EQ(json["peak_live_bytes"], 400);
  CHECK_EQ(json["peak_event"], 1);
  CHECK_EQ(json["live_at_end"]["count"], 1);
  CHECK_EQ(json["live_at_end"]["bytes"], 100);
  CHECK_EQ(json["peak_by_tag"][0]["tag"], "b");
  CHECK_EQ(json["peak_by_stack"][1]["stack"], "f\nmain");
  CHECK_EQ(json["at"]["live_bytes"], 100);

  const Ran late = shell(folder, "vkpool profile t.json --at 3");
  CHECK_EQ(late.exit_code, 2);
  CHECK_HAS(late.err, "has 3 events, numbered from 0");
}

TEST_CASE("tags, stacks and names stay text in every format of a profile") {
  const TempDir folder;
  const std::string text = R"("=<b>|[x](y)\u001b[2J\n::error::##[group]")";
  folder.write("t.json",
               fmt::format(R"({{"meta":{{"name":{0}}},"events":[{{"op":"mark","name":{0}}},
    {{"op":"alloc","id":{0},"size":64,"tag":{0},"stack":{0}}},{{"op":"mark","name":{0}}}]}})",
                           text));
  const auto output = [&](const std::string& format) {
    const Ran ran = shell(folder, "vkpool profile t.json -p bump --format " + format);
    CHECK_EQ(ran.exit_code, 0);
    for (const char* live : {"\x1b", "\n::error", "##["}) CHECK_LACKS(ran.out, live);
    return ran.out;
  };
  CHECK_HAS(output("text"), "=<b>|[x](y)");
  CHECK_HAS(output("markdown"), R"(=&lt;b&gt;\|\[x\](y))");
  CHECK_LACKS(output("html"), "=<b>");
  CHECK_HAS(output("csv"), "'=<b>");
  CHECK_EQ(nlohmann::json::parse(output("json"))["trace"], nlohmann::json::parse(text));
}

}  // namespace
}  // namespace vkpool::test
