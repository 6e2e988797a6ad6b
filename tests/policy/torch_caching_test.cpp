#include <nlohmann/json.hpp>

#include "support/placed.h"

namespace vkpool::test {

TEST_CASE("torch-caching sizes its blocks by the table, and keeps streams apart") {
  CHECK_EQ(actions("a=1MB b=1048577 c=10MB d=10MB e=11MB", "torch-caching", 512),
           "+4096 0@0 +40960 1@0 1@2049 +20480 2@0 +24576 3@0");
  CHECK_EQ(actions(R"({"op":"alloc","id":1,"size":1} {"op":"alloc","id":2,"size":1,"stream":7})",
                   "torch-caching", kMB),
           "+2 0@0 +2 1@0");
}

TEST_CASE("torch-caching out of memory releases oversize blocks first, then all unused ones") {
  const std::string script = "a=30MB b=40MB s=1MB -a -b -s c=50MB";
  const std::string start = "+30 0@0 +40 1@0 +2 2@0 ";
  CHECK_EQ(actions(script, "torch-caching", kMB, {.budget = 80 * kMB}),
           start + "-30 -40 -2 +50 3@0");
  CHECK_EQ(actions(script, "torch-caching:max_split_size_mb=24", kMB, {.budget = 80 * kMB}),
           start + "-40 -30 +50 3@0");
  CHECK_EQ(actions("a=30MB b=40MB -a -b c=12MB", "torch-caching:max_split_size_mb=24", kMB,
                   {.budget = 70 * kMB}),
           "+30 0@0 +40 1@0 -30 +12 2@0");
  CHECK_EQ(actions("a=30MB b=30MB", "torch-caching", kMB, {.budget = 59 * kMB}), "+30 0@0 !");
}

TEST_CASE("torch-caching never splits from max_split_size_mb, nor wastes 20 MB") {
  CHECK_EQ(actions("a=44MB -a b=26MB c=12MB", "torch-caching:max_split_size_mb=24", kMB),
           "+44 0@0 0@0 +12 1@0");
  CHECK_EQ(actions("a=44MB -a b=24MB", "torch-caching:max_split_size_mb=24", kMB),
           "+44 0@0 +24 1@0");
}

TEST_CASE("torch-caching rounds by divisions, for all sizes or for each doubling") {
  CHECK_EQ(actions("a=5000 b=9000 c=1", "torch-caching:roundup_power2_divisions=4"),
           "+2097152 0@0 0@5120 0@15360");
  CHECK_EQ(actions("a=17MB b=33MB c=65MB", "torch-caching:roundup_power2_divisions=[16:2,32:1,>:4]",
                   kMB),
           "+24 0@0 +34 1@0 +80 2@0");
}

TEST_CASE("torch-caching collects the blocks that are older than the mean, given a budget") {
  // b's block is used again, so it is younger than a's.
  const std::string script = "a=30MB b=20MB -a -b c=20MB -c d=40MB";
  const char* policy = "torch-caching:garbage_collection_threshold=0.4";
  CHECK_EQ(actions(script, policy, kMB, {.budget = 100 * kMB}), "+30 0@0 +20 1@0 1@0 -30 +40 2@0");
  CHECK_EQ(actions(script, policy, kMB, {.budget = 125 * kMB}), "+30 0@0 +20 1@0 1@0 +40 2@0");
  CHECK_HAS(error_of([] { parse_policy("torch-caching:max_split_size_mb=19"); }), "from 20");
  CHECK_HAS(error_of([] { parse_policy("torch-caching:max_split_size_mb:19"); }), "from 20");
  for (const std::string list : {"[]", "[0:2]", "[512:2,256:4]", "[>:2,128:4]", "x"}) {
    CHECK_HAS(error_of([&] { parse_policy("torch-caching:roundup_power2_divisions=" + list); }),
              "option roundup_power2_divisions: ");
  }
}

TEST_CASE("torch-caching gives the recorded segments and peak of the cold CUDA snapshots") {
  const std::string shared = source_path("../shared/");
  SKIP_UNLESS(std::filesystem::exists(shared + "expected/snapshots.json"), "no ../shared");
  const auto expected = nlohmann::json::parse(read_file(shared + "expected/snapshots.json"));
  for (const char* name :
       {"cold-federated.pickle", "cold-small.pickle", "cold-cross-entropy.pickle"}) {
    SimDevice device;
    const Figures figures = replay(load_trace(shared + "public/snapshots/" + name),
                                   parse_policy("torch-caching"), device)
                                .figures;
    CHECK_EQ(figures.allocations, expected[name]["devices"][0]["segment_alloc_events"]);
    CHECK_EQ(figures.peak_reserved_bytes, expected[name]["devices"][0]["peak_reserved"]);
  }
}

}  // namespace vkpool::test
