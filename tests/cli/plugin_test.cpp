#include "core/text.h"
#include "support/drivers.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

TEST_CASE("a plugin runs in every command, with its options read as vkpool reads its own") {
  const TempDir folder;
  folder.write("t.json", events("a=100 -a b=1000"));
  const std::string setup =
      "cp $PROGRAMS/libsize_classes.so .; p=plugin:path=libsize_classes.so,smallest=1MB; ";
  const auto result =
      shell(folder, setup + "vkpool replay t.json -d sim -p $p --format json").json()["results"][0];
  CHECK_EQ(result["footprint_mb"], 1);
  CHECK_EQ(result["reuses"], 1);
  CHECK_EQ(result["policy_version"], "size classes 1.0");
  CHECK_EQ(shell(folder, setup + "set -e; vkpool compare t.json -p $p; vkpool profile t.json -p "
                                 "$p; vkpool diff t.json -p $p -p bump\n"
                                 "vkpool gate t.json -p $p --baseline b.json --update; vkpool gate "
                                 "t.json --baseline b.json")
               .exit_code,
           0);
  CHECK_HAS(shell(folder, setup + "vkpool compare t.json -p $p,smalest=1").err,
            "did you mean 'smallest'");
  CHECK_HAS(shell(folder, setup + "vkpool policies -p $p").out, "smallest=SIZE");
}

TEST_CASE("a plugin that cannot be used says why") {
  const auto error = [](const std::string& fault, const std::string& plugin) {
    const Ran ran =
        shell("FAULT=" + fault +
              " vkpool replay $TRACES/tiny.json -d sim -p plugin:path=$PROGRAMS/" + plugin);
    CHECK_EQ(ran.exit_code, 2);
    return ran.err;
  };
  CHECK_HAS(error("", "libmissing.so"), "cannot load it");
  CHECK_HAS(error("", "libnewer.so"),
            "built for plugin ABI version 2, and this vkpool has version 1");
  CHECK_HAS(error("", "libunnamed.so"), "does not export vkpool_plugin_v1");
  CHECK_HAS(error("short", "libfaulty.so"), "struct_size is 8");
  CHECK_HAS(error("incomplete", "libfaulty.so"), "has no allocate()");
  CHECK_HAS(shell("vkpool check-policy libmine.so").err, "plugin:path=libmine.so");
}

TEST_CASE("a plugin that misbehaves neither passes nor spoils the output") {
  const auto replay = [](const std::string& fault, const std::string& rest) {
    return shell("FAULT=" + fault +
                 " vkpool replay $TRACES/tiny.json -d sim --format json -p "
                 "plugin:path=$PROGRAMS/libfaulty.so" +
                 rest);
  };
  const auto result = [](const Ran& ran) { return ran.json()["results"][0]; };
  CHECK_HAS(result(replay("", ",a=b"))["message"].get<std::string>(), "create() failed: a=b");
  CHECK_EQ(result(replay("arena", " --budget 1000"))["refused_by"], "budget");
  CHECK_EQ(result(replay("chatty", ""))["status"], "ok");
  for (const char* fault : {"quitting", "stillborn"}) {
    const Ran ran = replay(fault, "");
    CHECK_NE(ran.exit_code, 0);
    CHECK_HAS(ran.err, "check-policy");
  }
  const Ran idle = shell("vkpool check-policy plugin:path=$PROGRAMS/libfaulty.so,a=b --trials 5");
  CHECK_EQ(idle.exit_code, 1);
  CHECK_HAS(idle.out, "placed too little");
}

TEST_CASE("check-policy passes every policy and both examples") {
  const Ran ran = shell(
      "set -e; for p in $(vkpool policies --format json | python3 -c 'import json, sys\n"
      "print(*(p[\"name\"] for p in json.load(sys.stdin)[\"policies\"] if p[\"available\"] and "
      "p[\"online\"]))') "
      "plugin:path=$PROGRAMS/lib{size_classes,wrapped_arena}.so; do vkpool check-policy $p "
      "--trials 25; done");
  CHECK_MESSAGE(ran.exit_code == 0, ran.out, ran.err);
  CHECK_GE(split(ran.out, "\n").size(), 14);
}

TEST_CASE("check-policy finds each planted fault, and shrinks it to a few events") {
  struct Case {
    std::string fault;
    const char* message;
    size_t events;
  };
  for (const Case& each : {Case{"misaligned", "offset 64 in block 0 is not aligned to 128", 1},
                           Case{"crash", "it crashed", 3}, Case{"stillborn", "it crashed", 1},
                           Case{"silence", "gave no reason", 1},
                           Case{"unsteady", "two replays of one trace differ", 1}}) {
    const TempDir folder;
    const Ran ran = shell(
        folder,
        "FAULT=" + each.fault +
            " vkpool check-policy plugin:path=$PROGRAMS/libfaulty.so | tee out; exit $PIPESTATUS");
    CHECK_EQ(ran.exit_code, 1);
    CHECK_HAS(ran.out, each.message);
    CHECK_EQ(load_trace(folder.path("check-policy.json")).event_count, each.events);
    if (each.fault == "misaligned")
      CHECK_HAS(shell(folder, "export FAULT=misaligned; eval $(tail -1 out)").out, each.message);
  }
}

TEST_CASE("a fault that needs earlier trials blames no trace, and its command shows it again") {
  const Ran ran = shell(R"(export FAULT=ageing
    vkpool check-policy plugin:path=$PROGRAMS/libfaulty.so >out; ls; eval $(tail -1 out))");
  CHECK_EQ(ran.exit_code, 1);
  CHECK_LACKS(ran.out, "check-policy.json");
  CHECK_HAS(ran.out, "The same trace passes in a fresh process");
  CHECK_HAS(ran.err, "the policy printed: too old");
}

TEST_CASE("a trial that hangs or exits is a fault") {
  const auto outcome = [](const std::string& fault) {
    const TempDir folder;
    const std::string steps =
        R"({"budget":null,"steps":[[0,0,64,1,false,false,false,0],[0,1,64,1,false,false,false,0]]})";
    folder.write("cases", "{\"steps\":[]}\n" + steps + "\n");
    return shell(folder, "FAULT=" + fault +
                             " vkpool --serve-trials plugin:path=$PROGRAMS/libfaulty.so <cases")
        .out;
  };
  CHECK_EQ(outcome("hang"), "[\"\",0,\"\"]\n[\"it hung for 3 s\",0,\"\"]\n");
  CHECK_HAS(shell("FAULT=quitting vkpool check-policy plugin:path=$PROGRAMS/libfaulty.so").out,
            "it ended the process, with exit code 0");
}

TEST_CASE("driver: the example plugins verify and validate") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const Ran ran = shell(
      "vkpool replay $TRACES --verify --validate -p plugin:path=$PROGRAMS/libsize_classes.so -p "
      "plugin:path=$PROGRAMS/libwrapped_arena.so");
  CHECK_MESSAGE(ran.exit_code == 0, ran.out, ran.err);
}

}  // namespace
}  // namespace vkpool::test
