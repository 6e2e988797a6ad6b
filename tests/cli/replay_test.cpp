#include "core/text.h"
#include "support/program.h"

namespace vkpool::test {

TEST_CASE("replay prints the contract's report") {
  // tiny.json: 4 MB of weights, then 2 MB twice and 1 MB once.
  const Ran ran = shell("vkpool replay -d sim --format json $TRACES/tiny.json");
  REQUIRE_EQ(ran.exit_code, 0);
  CHECK_EQ(ran.err, "");
  const auto report = ran.json();
  CHECK_EQ(report["format"], "vkpool-report");
  CHECK_EQ(report["version"], 1);
  REQUIRE_EQ(report["results"].size(), 3);
  const auto expected = nlohmann::json::parse(R"({
    "trace":"tiny","policy":"shape-pool","device":"sim","status":"ok","failed_event":null,"message":null,
    "requests":4,"allocations":3,"reuses":1,"reuse_rate":0.25,"steady_reuse_rate":0.5,"available":2,
    "requested_bytes":9437184,"allocated_bytes":7340032,"peak_live_bytes":6291456,"final_live_bytes":4194304,
    "final_live_requests":1,"peak_reserved_bytes":7340032,"final_reserved_bytes":7340032,"footprint_mb":7,
    "peak_device_allocations":3,"empty_requests":0,"checked":true,
    "at_peak":{"live_bytes":5242880,"padding_bytes":0,"stranded_bytes":0,"idle_bytes":2097152}})");
  for (const auto& [key, value] : expected.items()) CHECK_EQ(report["results"][0].at(key), value);
  CHECK_EQ(report["results"][0]["overhead"], 7.0 / 6);
}

TEST_CASE("replay shows a table and notes what it skipped") {
  const Ran ran = shell(
      "gzip <$TRACES/tiny.json | vkpool replay -p bump:chunk=16MB - -d sim --no-check --fp16");
  CHECK_EQ(ran.out,
           "tiny: 4 requests, live peak 3.0 MB at fp16\n"
           "Device: sim, the ideal device (simulated)\n\n"
           "  policy            reuse  steady reuse  allocations  footprint MB  MB at fp32  saved  "
           "overhead  status\n"
           "  bump:chunk=16MB  75.00%       100.00%            1          16.0        16.0   0.0%  "
           "   5.33×  ok\n\n"
           "- Placements were not checked for overlap or granularity (--no-check).\n"
           "- Live at the end: 1 request, 2.0 MB.\n");
}

TEST_CASE("replay's exit code follows the contract") {
  const std::vector<std::tuple<const char*, int, const char*>> cases{
      {"-p size-multimap --min-reuse-rate 50% --max-footprint 6MB", 0, "ok"},
      {"-p size-multimap --min-reuse-rate 0.51", 1, "is below --min-reuse-rate 51%"},
      {"-p size-multimap --max-footprint 6291455", 1, "is above --max-footprint"},
      {"--budget 6MB", 0, "shape-pool: out_of_memory at event 9"},
      {"--budget 6MB -p shape-pool -p direct", 1, "direct       0.00%"},
      {"--budget 6MB --max-footprint 1GB", 1, "meets no limit"},
      {"-p size-multimap --max-overhead 1", 0, "ok"},
      {"-p shape-pool --max-overhead 1.16x", 1, "above --max-overhead 1.16x"},
      {"--max-overhead 50%", 2, "write 1.5"},
      {"--min-reuse-rate 90", 2, "write 90%"},
      {"--budget -1", 2, "--budget"},
      {"--bugdet 1MB", 2, "did you mean '--budget'"},
      {"-p bmup", 2, "did you mean 'bump'"},
      {"--verify", 2, "needs a real device"},
      {"--format xml", 2, "unknown format"},
      {"$TRACES/tiny.json", 2, "both named 'tiny'"},
      {"missing.json", 2, "missing.json: cannot open"},
      {"-o no/such/folder.json", 2, "cannot write"},
      {">/dev/full", 2, "cannot write to standard output"},
  };
  for (const auto& [options, exit_code, text] : cases) {
    const Ran ran = shell(std::string("vkpool replay $TRACES/tiny.json -d sim ") + options);
    CHECK_HAS(ran.out + ran.err, text);
    CHECK_EQ(ran.exit_code, exit_code);
    if (exit_code == 2) CHECK_EQ(ran.out, "");
  }
  CHECK_HAS(shell("vkpool replya").err, "did you mean 'replay'");
  CHECK_EQ(shell("vkpool").exit_code, 2);
  CHECK_HAS(shell("vkpool replay --help").out, "Examples:");
}

TEST_CASE("an output file takes its format from its extension and is written whole or not at all") {
  const TempDir folder;
  const std::string replay = "vkpool replay t.json -d sim ";
  folder.write("t.json", events("a=100"));
  REQUIRE_EQ(
      shell(folder, replay + "-o r.csv && " + replay + "-o r.MD && " + replay + "-o r.json").out,
      "");
  CHECK_HAS(read_file(folder.path("r.csv")), "\nt,shape-pool,sim,ok,1,1,0,0.0,,");
  CHECK_HAS(read_file(folder.path("r.MD")), "| bump | 0.00% | n/a | 1 | 4.0 |");

  const std::string before = read_file(folder.path("r.json"));
  const Ran full_disk = shell(folder, "trap '' XFSZ; ulimit -f 1; " + replay + "-o r.json");
  CHECK_EQ(full_disk.exit_code, 2);
  CHECK_EQ(read_file(folder.path("r.json")), before);
  CHECK_EQ(shell(folder, "ls -A | wc -l").out, "4\n");

  CHECK_HAS(shell(folder, replay + "-o ./t.json").err, "also an input");
  CHECK_EQ(read_file(folder.path("t.json")), events("a=100"));
}

TEST_CASE("a cut recording or an empty trace meets no limit") {
  for (const std::string trace : {R"([{"recording":true},{"op":"alloc","id":1,"size":1}])", "[]"}) {
    CHECK_EQ(shell("vkpool replay - -d sim <<<'" + trace + "'").exit_code, 0);
    CHECK_EQ(shell("vkpool replay - -d sim --max-footprint 1GB <<<'" + trace + "'").exit_code, 1);
  }
}

TEST_CASE("writing to a redirected standard stream keeps the log behind it") {
  SKIP_ON_WINDOWS("Windows has no /dev/stdout");
  const Ran ran = shell(
      "echo earlier >log; { vkpool policies -o /dev/stdout; vkpool policies -o /dev/stderr;"
      " echo later; } >>log 2>&1; grep -cE '^(earlier|later|direct)' log");
  CHECK_EQ(ran.out, "4\n");
}

TEST_CASE("verify fails on a driver that runs nothing") {
  SKIP_UNLESS(!kIsEmulated, "the mock driver is built for this machine's own system");
  const std::string mock = "/usr/lib/chromium/libVkICD_mock_icd.so";
  SKIP_UNLESS(std::filesystem::exists(mock), "no mock driver");
  const TempDir folder;
  folder.write("mock.json",
               R"({"file_format_version":"1.0.0","ICD":{"api_version":"1.3.0","library_path":")" +
                   mock + "\"}}");
  const Ran ran = shell(
      folder,
      "export VK_DRIVER_FILES=$PWD/mock.json; vkpool replay $TRACES/tiny.json -p bump --verify");
  CHECK_EQ(ran.exit_code, 1);
  CHECK_HAS(ran.out, "without running it");
}

TEST_CASE("colour is for terminals only and obeys NO_COLOR") {
  SKIP_UNLESS(shell("command -v script").exit_code == 0, "no script command to make a terminal");
  const std::string command = "script -qec 'vkpool replay $TRACES/tiny.json -d sim' /dev/null";
  // Wine's console breaks lines anywhere, and moves the cursor with escapes of its own.
  CHECK_HAS(shell(command).out, kIsWindows ? "[32" : "\x1b[32mok");
  CHECK_LACKS(shell("NO_COLOR=1 " + command).out, kIsWindows ? "[32" : "\x1b");
}

TEST_CASE("a terminal shows that a command is at work, and nothing of that stays") {
  SKIP_UNLESS(shell("command -v script").exit_code == 0, "no script command to make a terminal");
  // The trace arrives only once the line has been drawn.
  const std::string screen =
      shell(
          "script -qefc '{ timeout 20 sh -c \"until grep -q Working\\ f[o]r log; do sleep 0.1; "
          "done\"; cat $TRACES/tiny.json; } | vkpool convert - -o t.json' log")
          .out;
  // Wine's console draws the screen anew, and hides the cursor while it does.
  const std::string drawn = replace_all(replace_all(screen, "\x1b[?25l", ""), "\x1b[?25h", "");
  CHECK_HAS(drawn, kIsWindows ? "Working for " : "\rWorking for ");
  CHECK_HAS(drawn, "\r\x1b[Kvkpool: wrote t.json");
}

TEST_CASE("without a driver replay exits 3 and sim still works") {
  const std::string hide = "export VK_DRIVER_FILES=/none VK_ICD_FILENAMES=/none; ";
  const Ran real = shell(hide + "vkpool replay $TRACES/tiny.json");
  CHECK_EQ(real.exit_code, 3);
  CHECK_HAS(real.err, "mesa-vulkan-drivers");
  CHECK_HAS(real.err, "-d sim");
  CHECK_EQ(shell(hide + "vkpool replay $TRACES -d sim").exit_code, 0);
  CHECK_HAS(shell(hide + "vkpool devices").out, "sim: the ideal device");
  CHECK_LACKS(shell("ldd $(command -v vkpool)").out, "libvulkan");
}

TEST_CASE("policies lists options with their defaults") {
  CHECK_HAS(shell("vkpool policies").out, "chunk=SIZE       4MB");
  const auto policy = shell("vkpool policies --format json").json()["policies"][1];
  CHECK_EQ(policy["name"], "size-multimap");
  CHECK_EQ(policy["options"][0]["default"], "off");
}

}  // namespace vkpool::test
