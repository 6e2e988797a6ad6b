#include "support/drivers.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

// Six requests of 1 MB, all live. Chunks of 1 to 7 MB take 6, 6, 6, 8, 10, 6 and 7 MB, in 6, 3, 2,
// 2, 2, 1 and 1 allocations.
constexpr const char* kSixLive = "a=1MB b=1MB c=1MB d=1MB e=1MB f=1MB";

TEST_CASE("tune finds the optimum of a case that can be worked out by hand") {
  const TempDir folder;
  folder.write("six.json", events(kSixLive));
  const auto tuned = [&](const std::string& options) {
    return shell(folder, "vkpool tune six.json -p bump --format json --vary chunk=" + options);
  };
  const auto all = tuned("1MB..7MB --min-reuse-rate 0.5").json();
  CHECK_EQ(all["format"], "vkpool-report");
  CHECK_EQ(all["results"].size(), 8);
  CHECK_EQ(all["tune"]["winner"]["policy"], "bump:chunk=6MB");
  CHECK_EQ(all["tune"]["winner"]["saving"], 0.25);
  CHECK_EQ(all["tune"]["curve"].size(), 1);

  const std::string some = "2MB,4MB,5MB,9MB ";
  const auto winner = [&](const std::string& limit) {
    return tuned(some + limit).json()["tune"]["winner"]["policy"];
  };
  CHECK_EQ(winner("--min-reuse-rate 50%"), "bump:chunk=2MB");
  CHECK_EQ(winner("--min-reuse-rate 51%"), "bump:chunk=4MB");
  CHECK_EQ(winner("--max-footprint 8MB"), "bump:chunk=4MB");
  CHECK_EQ(winner("--max-footprint 9MB"), "bump:chunk=9MB");
  CHECK_EQ(tuned(some).json()["tune"]["curve"].size(), 3);

  CHECK_EQ(tuned(some).exit_code, 0);
  CHECK_EQ(tuned(some + "--max-footprint 5MB").exit_code, 1);
  CHECK_EQ(tuned(some + "--budget 5MB").exit_code, 1);
  CHECK_EQ(winner("--min-reuse-rate 99%"), "bump:chunk=9MB");
}

TEST_CASE("tune shows how the choice of the other traces does on one left out") {
  const TempDir folder;
  folder.write("six.json", events(kSixLive));
  folder.write("wide.json", events("a=4MB b=4MB"));
  const auto tune = shell(folder,
                          "vkpool tune six.json wide.json -p bump --vary chunk=6MB,8MB "
                          "--min-reuse-rate 0.5 --format json")
                        .json()["tune"];
  CHECK_EQ(tune["winner"]["policy"], "bump:chunk=8MB");
  const auto& left_out = tune["left_out"];
  CHECK_EQ(left_out[0]["chosen"]["footprint_mb"], 8);
  CHECK_EQ(left_out[0]["best"]["footprint_mb"], 6);
  CHECK_EQ(left_out[0]["meets_limits"], true);
  CHECK_EQ(left_out[1]["chosen"]["policy"], "bump:chunk=6MB");
  CHECK_EQ(left_out[1]["meets_limits"], false);
  // 8 and 12 MB, against 8 and 8 with the default chunk.
  CHECK_EQ(tune["left_out_saving"].get<double>(), doctest::Approx(1 - std::sqrt(1.5)));
}

TEST_CASE("tune gives the variable that Halide and PyTorch read") {
  const auto last_line = [](const std::string& options) {
    return shell("vkpool tune $TRACES/tiny.json --min-reuse-rate 0 -p " + options + " | tail -1")
        .out;
  };
  CHECK_HAS(last_line("halide-block --vary min_block=32MB"), "export HL_VK_ALLOC_CONFIG=0:32\n");
  CHECK_HAS(last_line("halide-block:max_blocks=9 --vary min_block=1MB"), "=0:1:0:9\n");
  CHECK_HAS(last_line("halide-block:config=512:32 --vary min_block=2MB"), "=512:2\n");
  CHECK_HAS(last_line("halide-block --vary min_block=1536KB"), "whole MB");
  CHECK_HAS(last_line("torch-caching:roundup_power2_divisions=4 --vary max_split_size_mb=64"),
            "export PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:64,roundup_power2_divisions:4\n");
}

/// Without what differs from run to run.
nlohmann::json steady_part(const Ran& ran) {
  auto json = ran.json();
  for (auto& result : json["results"]) result.erase("timing");
  return json;
}

TEST_CASE("shards merge to the report of one run, however each lists the traces") {
  const TempDir folder;
  folder.write("a.json", events("| a=3MB -a | b=2MB c=9MB -b | d=1MB -d e=1MB"));
  folder.write("b.json", events(kSixLive) + R"({"op":"reserve","id":1,"size":7000000})");
  folder.write("c.json", "not a trace");
  for (const std::string command :
       {"compare --with-plan --budget 12MB -d sim -d sim:adreno-730 --min-reuse-rate 0.3",
        "tune -p halide-block --trials 12 --max-footprint 20MB", "compare -p bump"}) {
    CAPTURE(command);
    const std::string one = "vkpool " + command + " b.json c.json a.json";
    shell(folder, one + " --shard 1/4 >1.out");
    shell(folder, "for i in 2 3 4; do vkpool " + command + " ?.json --shard $i/4 >$i.out; done");
    const Ran merged = shell(folder, "vkpool merge 3.out 1.out 4.out 2.out --format json");
    CHECK_EQ(merged.exit_code, 2);
    CHECK_EQ(steady_part(merged), steady_part(shell(folder, one + " --format json")));
    CHECK_EQ(shell(folder, "vkpool merge ?.out").out, shell(folder, one).out);
  }
}

TEST_CASE("merge refuses missing, doubled, mismatched and damaged shards") {
  const TempDir folder;
  folder.write("t.json", events(kSixLive));
  folder.write("other/t.json", events("a=1MB b=1MB c=1MB d=1MB e=1MB f=2MB"));
  shell(folder, "for i in 1 2; do vkpool compare t.json --shard $i/2 -o $i.json; done");
  CHECK_EQ(shell(folder, "vkpool merge 1.json 2.json").exit_code, 0);
  for (const auto& [make, cause] :
       {std::pair("cp 1.json x.json", "are both shard 1/2"),
        {"vkpool compare t.json --shard 2/3 >x.json", "one of 3 shards"},
        {"vkpool compare t.json --shard 2/2 --budget 1GB >x.json",
         "--budget: 1073741824 against null"},
        {"vkpool compare t.json --shard 2/2 -p bump >x.json", "policies"},
        {"vkpool tune t.json --shard 2/2 -p bump >x.json", "command"},
        {"vkpool compare other --shard 2/2 >x.json", "different contents"},
        {"vkpool compare t.json -o x.json", "not a shard"},
        {R"(sed 's/"index": 1,/"index": 2,/' 1.json >x.json)", "missing or out of place"},
        {R"(sed 's/"checked": true/"checked": []/' 2.json >x.json)", "damaged"},
        {R"(sed -E 's/("peak_reserved_bytes": )[0-9]+/\164/' 2.json >x.json)", "impossible"},
        {"head -c 900 2.json >x.json", "not JSON"}}) {
    const Ran ran = shell(folder, std::string(make) + "; vkpool merge 1.json x.json");
    CHECK_EQ(ran.exit_code, 2);
    CHECK_HAS(ran.err, cause);
  }
  CHECK_HAS(shell(folder, "vkpool gate t.json --baseline 1.json").err, "one shard");
  CHECK_HAS(shell(folder, "vkpool merge 2.json").err, "missing: '1/2'");
  CHECK_HAS(shell(folder, "vkpool compare t.json --shard 0/2").err, "from 1 to N");
  CHECK_HAS(shell(folder, "vkpool compare t.json --shard 1/2 -o x.html").err, "written as JSON");
}

TEST_CASE("driver: a shard keeps all that a real device reported") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  auto shard = shell(folder,
                     "vkpool compare $TRACES/tiny.json -p bump -d vulkan --verify --validate "
                     "--shard 1/1 | tee 1.json")
                   .json();
  auto merged = shell(folder, "vkpool merge 1.json --format json").json();
  for (const char* key : {"steady_requests", "steady_allocations"}) shard["results"][0].erase(key);
  for (const char* key : {"rank", "unbeaten", "churns", "trace_has_shapes"})
    merged["results"][0].erase(key);
  CHECK_EQ(merged["results"], shard["results"]);
  CHECK_EQ(merged["devices"], shard["devices"]);
}

}  // namespace
}  // namespace vkpool::test
