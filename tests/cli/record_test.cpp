#include "core/text.h"
#include "support/drivers.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

// Wine cannot wait for a Linux program that it starts, and gives it the first process as its
// parent.
constexpr const char* kRecordsShell = "it records a Unix shell; another test records a batch file";

nlohmann::json profile_in(const TempDir& folder, const std::string& trace) {
  return shell(folder, "vkpool profile --format json " + trace).json();
}

TEST_CASE("driver: a program is recorded with its names, memory, submits and stacks") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  const Ran ran = shell(folder, "vkpool record --stacks -o t.json -- " VKPOOL_WORKLOAD " basics");
  CHECK_EQ(ran.exit_code, 0);
  CHECK_HAS(ran.err,
            "2 requests in 2 phases, live peak 12.0 KB; 1 device allocation; not counted: 1 "
            "aliased, 1 never bound");
  const auto events = nlohmann::json::parse(read_file(folder.path("t.json")))["events"];
  std::string ops;
  for (const auto& event : events) ops += event["op"].get<std::string>() + ' ';
  CHECK_EQ(ops, "reserve alloc alloc mark return return release end ");
  CHECK_EQ(events[1]["tag"], "named \"early\"");
  CHECK_EQ(events[1]["usage"], nlohmann::json{"vertex"});
  CHECK_EQ(events[2]["tag"], "named late \uFFFD");
  CHECK_HAS(events[2]["stack"].dump(), "play_basics (workload.cpp:");
  CHECK_EQ(shell(folder, "vkpool replay t.json -p bump -p recorded --verify --validate").exit_code,
           0);
}

/// Returns the values of `key` in the recording's events of this op.
std::string recorded(const std::string& scenes, const std::string& op, const std::string& key) {
  const TempDir folder;
  const Ran ran = shell(folder, "vkpool record " + scenes);
  CHECK_MESSAGE(ran.exit_code == 0, ran.err);
  CHECK_EQ(profile_in(folder, "trace.json")["cut_short"], false);
  nlohmann::json values = nlohmann::json::array();
  const auto trace = nlohmann::json::parse(read_file(folder.path("trace.json")));
  for (const auto& event : trace["events"]) {
    if (event["op"] == op) values.push_back(event.value(key, nlohmann::json()));
  }
  return values.dump();
}

TEST_CASE("driver: phases and tags come from labels, and phases otherwise from waits") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  CHECK_EQ(recorded("-- " VKPOOL_WORKLOAD " steps", "mark", "name"),
           R"(["step 2","step 3","step 4","step 5","step 6"])");
  CHECK_EQ(recorded("-- " VKPOOL_WORKLOAD " labels", "mark", "name"),
           R"(["prefill","decode","decode"])");
  CHECK_HAS(recorded("--stacks -- " VKPOOL_WORKLOAD " labels", "alloc", "tag"), R"(["attention",)");
}

TEST_CASE("driver: a recording has chained usage, image flags, view formats and mappings") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  SKIP_UNLESS(driver.name() != "gpu", "the scenes need one memory type for everything");
  CHECK_HAS(recorded("-- " VKPOOL_WORKLOAD " chains", "alloc", "usage"), R"(["index",4294967296])");
  const std::string images = recorded("-- " VKPOOL_WORKLOAD " chains", "alloc", "image");
  CHECK_HAS(images, R"("flags":["mutable_format"])");
  CHECK_HAS(images, R"("view_formats":["R8G8B8A8_UNORM"])");
  CHECK_EQ(recorded("-- " VKPOOL_WORKLOAD " late-map", "alloc", "never_mapped"), "[true,null]");
}

TEST_CASE("driver: --frames ends a program that does not end, and keeps its last frame") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  CHECK_EQ(recorded("--frames 3 -- " VKPOOL_WORKLOAD " forever", "mark", "name"),
           R"(["step 2","step 3","step 4"])");
  CHECK_EQ(recorded("--frames 2 -- " VKPOOL_WORKLOAD " labels", "alloc", "size"),
           "[256,256,256,256]");
}

TEST_CASE("driver: --frames ends a program under a shell, and lets a handler exit") {
  SKIP_ON_WINDOWS(kRecordsShell);
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  CHECK_EQ(
      recorded("--frames 3 -- sh -c '$0 forever; exec sleep 60' " VKPOOL_WORKLOAD, "mark", "name"),
      R"(["step 2","step 3","step 4"])");
  const TempDir folder;
  const Ran ran = shell(folder,
                        "vkpool record --frames 3 -- sh -c 'trap : TERM; $0 exit-on-term forever; "
                        "echo $?' " VKPOOL_WORKLOAD);
  CHECK_EQ(ran.out, "15\n");
  CHECK_HAS(ran.err, "may still have been part of loading");
}

TEST_CASE("driver: a process that ends well without closing its device gives a whole recording") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  const auto profile_of = [&](const std::string& command) {
    shell(folder, "vkpool record -o t.json -- " + command);
    return profile_in(folder, "t.json");
  };
  CHECK_EQ(profile_of(VKPOOL_WORKLOAD " steps quick-exit")["caveats"].size(), 0);
  const std::string under_shell =
      kIsWindows ? "cmd /c 'Z:" + replace_all(VKPOOL_WORKLOAD, "/", "\\") + " steps quick-exit'"
                 : "sh -c '$0 steps quick-exit; true' " VKPOOL_WORKLOAD;
  CHECK_EQ(profile_of(under_shell)["caveats"][0]["kind"], "unseen_exit");
  CHECK_EQ(shell(folder, "vkpool gate t.json --baseline b.json --update").exit_code, 0);
  CHECK_EQ(profile_of(VKPOOL_WORKLOAD " steps quick-failure")["cut_short"], true);
  if (!kIsWindows)
    CHECK_EQ(profile_of("sh -c 'ulimit -f 600; $0 cycles' " VKPOOL_WORKLOAD)["cut_short"], true);
}

TEST_CASE("driver: a failed vkAllocateMemory is recorded with its stack and what was held") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  SKIP_UNLESS(!driver.is_newer_lavapipe(), "this driver grants an allocation of any size");
  const TempDir folder;
  shell(folder,
        "ASAN_OPTIONS=$ASAN_OPTIONS:allocator_may_return_null=1 "
        "vkpool record --stacks -o t.json -- " VKPOOL_WORKLOAD " refusal");
  const auto refusal = profile_in(folder, "t.json")["failed_request"];
  CHECK_EQ(refusal["bytes"], uint64_t{1} << 50);
  CHECK_HAS(refusal["stack"].dump(), "play_refusal (workload.cpp:");
  // The 4 KB lie a quarter into a block of 1 MB.
  CHECK_EQ(refusal["largest_hole_bytes"], (768 - 4) * 1024);
  CHECK_EQ(refusal["pinned_by"]["tag"], "pin");
}

TEST_CASE("driver: what a killed program recorded replays, and never passes a gate") {
  SKIP_ON_WINDOWS("Windows has no SIGKILL; another test records a crash");
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  // The second also kills vkpool.
  for (const std::string scene : {"kill", "kill-group"}) {
    const TempDir folder;
    CHECK_EQ(
        shell(folder, "TMPDIR=. setsid vkpool record -o t.json -- " VKPOOL_WORKLOAD " cycles " +
                          scene + "; exit $?")
            .exit_code,
        137);
    const auto result =
        shell(folder, "vkpool replay t.json -p bump --format json").json()["results"][0];
    CHECK_EQ(result["requests"], 5000);
    CHECK_EQ(result["cut_short"], true);
    CHECK_EQ(shell(folder, "vkpool gate t.json --baseline b.json --update").exit_code, 1);
  }
}

TEST_CASE("driver: devices on one GPU share a trace, and each process has its own") {
  SKIP_ON_WINDOWS(kRecordsShell);
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  const Ran ran = shell(folder,
                        "vkpool record -o t.json.gz -- sh -c '$0 fork second-device basics; cd /; "
                        "$0 cycles' " VKPOOL_WORKLOAD);
  CHECK_EQ(ran.exit_code, 0);
  CHECK_EQ(profile_in(folder, "t.json.gz")["requests"], 5000);
  CHECK_EQ(profile_in(folder, "t.extra-2.json.gz")["requests"], 4);
  CHECK_EQ(profile_in(folder, "t.extra-2.json.gz")["recorded"]["peak_reserved_bytes"], 2 << 20);
}

TEST_CASE("driver: a program that closes the layer's descriptor keeps its own files") {
  SKIP_ON_WINDOWS("a Windows program cannot close handles by their numbers");
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  CHECK_EQ(shell(folder, "vkpool record -o t.json -- " VKPOOL_WORKLOAD " take-descriptor cycles")
               .exit_code,
           0);
  CHECK_EQ(read_file(folder.path("own")), "");
  CHECK_EQ(profile_in(folder, "t.json")["requests"], 5000);
}

TEST_CASE("driver: the layer works from a moved install, and by variables alone") {
  SKIP_ON_WINDOWS("scripts/check-release tries the zip in another folder");
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  const Ran ran = shell(
      folder,
      "set -e; cmake --install \"$(dirname \"$(command -v vkpool)\")\" --prefix \"$PWD/a\"; mv a "
      "b\n"
      "VK_LAYER_PATH=/nowhere b/bin/vkpool record -o moved.json -- " VKPOOL_WORKLOAD
      " basics\n"
      "VK_ADD_LAYER_PATH=$(dirname b/lib*/vkpool/*.json) VK_INSTANCE_LAYERS=VK_LAYER_VKPOOL_record "
      "VKPOOL_TRACE=raw.json " VKPOOL_WORKLOAD " basics");
  CHECK_MESSAGE(ran.exit_code == 0, ran.err);
  CHECK_EQ(profile_in(folder, "moved.json")["requests"], 2);
  CHECK_EQ(profile_in(folder, "raw.json")["peak_by_tag"],
           profile_in(folder, "moved.json")["peak_by_tag"]);
  CHECK_EQ(profile_in(folder, "raw.json")["cut_short"], false);
}

TEST_CASE("record passes output and exit code through, and says why nothing was recorded") {
  SKIP_ON_WINDOWS(kRecordsShell);
  const TempDir folder;
  folder.write("t.json", events("stale=64"));
  const Ran ran =
      shell(folder, "echo in | vkpool record -o t.json -- sh -c 'cat; echo $0; exit 7' --help");
  CHECK_EQ(ran.exit_code, 7);
  CHECK_EQ(ran.out, "in\n--help\n");
  CHECK_HAS(ran.err, "no Vulkan device was opened");
  CHECK_EQ(profile_in(folder, "t.json")["requests"], 0);

  CHECK_HAS(shell("vkpool record -- ./missing").err, "cannot run './missing'");
  CHECK_HAS(shell("vkpool record -- missing").err, "No such file");
  CHECK_HAS(shell("touch inert; PATH=$PWD:$PATH vkpool record -- inert").err, "Permission denied");
  CHECK_HAS(shell("vkpool record true").err, "put -- before the program");
  CHECK_EQ(shell("vkpool record -o no/folder.json -- echo ran").out, "");
  CHECK_EQ(shell("vkpool record -- sh -c 'kill -TERM $PPID; exec sleep 60'").exit_code, 143);
}

TEST_CASE("recorded shows the program's own allocator, and others are set against it") {
  const TempDir folder;
  folder.write(
      "t.csv",
      "op,id,size\nreserve,1,8388608\nalloc,1,1048576\nreturn,1\nalloc,2,1048576\nrelease,1\n");
  folder.write("plain.json", events("a=64 -a b=64"));
  const auto result =
      shell(folder, "vkpool replay t.csv -d sim -p recorded --format json").json()["results"][0];
  CHECK_EQ(result["reuse_rate"], 0.5);
  CHECK_EQ(result["footprint_mb"], 8);
  CHECK_EQ(result["final_reserved_bytes"], 0);
  CHECK(result["available"].is_null());
  CHECK(result["at_peak"].is_null());
  CHECK_HAS(shell(folder, "vkpool compare . -p bump").out,
            "yours today: 8.0 MB and 1 allocation; with policy bump: 4.0 MB");
  CHECK_HAS(shell(folder, "vkpool compare . -p bump:chunk=64MB").out, "so keep yours there");
  CHECK_HAS(shell(folder, "vkpool profile t.csv -p direct").out,
            "with policy direct: 1.0 MB and 2 allocations, which saves 7.0 MB (87.5%)");
  CHECK_HAS(shell(folder, "vkpool replay plain.json -d sim -p recorded").err,
            "has no reserve or release events");
  CHECK_EQ(shell(folder,
                 "vkpool gate t.csv -p recorded --baseline b.json --update && sed -i "
                 "s/8388608/9388608/ t.csv && vkpool gate t.csv --baseline b.json")
               .exit_code,
           1);
}

TEST_CASE("convert keeps every figure in every form, and needs --lenient only once") {
  const TempDir folder;
  const auto figures = [&](const std::string& trace) {
    auto result = shell(folder, "vkpool replay -d sim -p shape-pool --format json " + trace)
                      .json()["results"][0];
    result.erase("timing");
    return result;
  };
  for (const std::string trace : {"$TRACES/images-and-buffers.json", "$TRACES/staging.csv",
                                  "$TRACES/real/resnet18-infer.json"}) {
    CHECK_EQ(
        shell(folder,
              "vkpool convert " + trace +
                  " -o a.jsonl.zst && vkpool convert a.jsonl.zst -o b.json.gz && gzip -t b.json.gz")
            .exit_code,
        0);
    CHECK_EQ(figures("b.json.gz"), figures(trace));
  }
  folder.write("t.json", events("-stray empty=0#none a=64#x a=128#y"));
  CHECK_EQ(shell(folder, "vkpool convert t.json -o u.json").exit_code, 2);
  CHECK_EQ(
      shell(folder,
            "test ! -e u.json && vkpool convert t.json --lenient | vkpool profile - --format json")
          .json()["peak_by_tag"][0]["tag"],
      "y");
  CHECK_HAS(shell(folder, "vkpool convert t.json -o u.csv").err, "use .json or .jsonl");
}

TEST_CASE("--anonymize leaves no name, and keeps what is equal equal") {
  const TempDir folder;
  folder.write(
      "secret.json",
      R"({"meta":{"name":"secret","source":"secret"},"events":[{"op":"mark","name":"secret"},
    {"op":"alloc","id":"secret","size":64,"tag":"secret a","stack":["secret f","secret"],"stream":"secret","time_ns":7777,"secret":1},
    {"op":"alloc","id":7777,"size":32,"tag":"secret b"},{"op":"alloc","id":2,"size":64,"tag":"secret a"},{"op":"return","id":"secret"}]})");
  const Ran ran = shell(folder, "vkpool convert secret.json --anonymize | tee public.json");
  CHECK_LACKS(ran.out, "secret");
  CHECK_LACKS(ran.out, "7777");
  CHECK_EQ(profile_in(folder, "public.json")["peak_by_tag"][0]["bytes"], 128);
}

}  // namespace
}  // namespace vkpool::test
