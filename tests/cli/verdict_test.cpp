#include <algorithm>
#include <filesystem>

#include "core/units.h"
#include "support/profiled.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

std::string profile_of_data(const std::string& arguments) {
  return shell("cd $DATA && vkpool profile " + arguments).out;
}

nlohmann::json refusal_in(const std::string& arguments) {
  return nlohmann::json::parse(profile_of_data(arguments + " --format json"))["failed_request"];
}

TEST_CASE("a profile leads with the request that the program was refused") {
  for (const std::string arguments :
       {"cases/oom.pickle -p torch-caching --budget 150MB", "cases/oom-rmm.csv"}) {
    const std::string text = profile_of_data(arguments);
    CHECK_LT(text.find("the program was refused 100.0 MB"), text.find("live peak is"));
    CHECK_HAS(text, "the largest hole was 78.0 MB");
    CHECK_HAS(text, "pinned by the 2.0 MB request");
    CHECK_LACKS(text, "No policy could help");
    const auto refusal = refusal_in(arguments);
    CHECK_EQ(refusal["bytes"], 100 * kMB);
    CHECK_EQ(refusal["free_bytes"], 78 * kMB);
    CHECK_EQ(refusal["pinned_by"]["bytes"], 2 * kMB);
  }
  const std::string text = profile_of_data("cases/oom.pickle -p torch-caching");
  CHECK_HAS(text, "batch2 (train.py:1)");
  CHECK_HAS(text, "torch-caching: within 150.0 MB, it is refused the same request");
  // The 80 MB block must not be split for the 2 MB, and 64 is the largest such limit that is tried.
  CHECK_HAS(text, "PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:64");
}

TEST_CASE("who would have survived depends on the memory that there was") {
  // 2 MB are live and 100 MB are asked for.
  CHECK_HAS(profile_of_data("cases/oom-rmm.csv --budget 101MB"),
            "No policy or setting would have survived");
  const auto tight = refusal_in("cases/oom-rmm.csv --budget 102MB")["surviving_policies"];
  CHECK_EQ(std::ranges::count(tight, "direct",
                              [](const auto& name) { return name.template get<std::string>(); }),
           1);
  CHECK_LACKS(tight.dump(), "torch-caching");
  CHECK_HAS(profile_of_data("cases/oom-rmm.csv"), "does not say how much memory there was");
}

TEST_CASE("a failed vkAllocateMemory in a capture is a refused request") {
  const TempDir folder;
  folder.write(
      "failure.jsonl",
      R"({"index":5,"function":{"name":"vkAllocateMemory","return":"VK_ERROR_OUT_OF_DEVICE_MEMORY",)"
      R"("args":{"device":3,"pAllocateInfo":{"allocationSize":268435456,"memoryTypeIndex":1}}}})"
      "\n");
  const auto refusal = shell(folder,
                             "(head -6 $DATA/cases/gfxr-trimmed.jsonl; cat failure.jsonl) | vkpool "
                             "profile - --format json")
                           .json()["failed_request"];
  // A 1 MB buffer sits at the start of a 64 MB block.
  CHECK_EQ(refusal["bytes"], 256 * kMB);
  CHECK_EQ(refusal["largest_hole_bytes"], 63 * kMB);
  CHECK_EQ(refusal["pinned_by"]["bytes"], kMB);
}

TEST_CASE("memory stranded after an unload is named, with what pins it") {
  const std::string text = profile_of_data("cases/stranded-at-end.jsonl -p best-fit:block=256MB");
  CHECK_HAS(text, "it holds 2,560.0 MB for the 160.0 MB that are live");
  CHECK_HAS(text, "pinned by 10 survivors");
  CHECK_LACKS(text, "No policy could help");
  CHECK_LACKS(profile_of_data("cases/stranded-at-end.jsonl -p size-multimap"), "after the unload");
}

TEST_CASE("a policy's rounding is told from fragmentation") {
  const std::string text = profile_of_data("cases/rounding.jsonl -p buddy:block=128MB");
  CHECK_HAS(text, "The cause is rounding: the policy rounds sizes up, such as 33.0 MB to 64.0 MB");
  CHECK_LACKS(text, "stranded");
  // Three fit in each block, and any smaller request could use the rest.
  CHECK_LACKS(profile_of_data("cases/rounding.jsonl -p best-fit:block=128MB"), "is rounding");
}

TEST_CASE("a pool for each stream is named as the cause") {
  const std::string text = profile_of_data("cases/streams.jsonl -p torch-caching");
  CHECK_HAS(text, "each stream has its own pool: 3,072.0 MB lie idle");
  CHECK_LACKS(text, "passed over");
  CHECK_LACKS(profile_of_data("cases/streams.jsonl -p best-fit"), "stream has");
}

TEST_CASE("a policy at the floor that churns is not called the best there is") {
  const std::string text = profile_of_data("$TRACES/real/resnet18-infer.json -p direct");
  CHECK_HAS(text, "But it churns");
  CHECK_LACKS(text, "No policy could help");
}

TEST_CASE("the figures of a failed run say what they cover") {
  const std::string text =
      profile_of_data("$TRACES/real/gpt2-decode.json -p bump --budget 200MB --full");
  CHECK_HAS(text, "Its figures cover the first 72 of 13,216 requests");
  CHECK_HAS(text, "A hole would have held the 3.0 MB, but the policy passed it over");
  CHECK_LACKS(text, "× the live peak");
  const size_t row = text.find("steady state  ");
  CHECK(text.substr(row, text.find('\n', row) - row).ends_with("n/a"));
}

TEST_CASE("keys that are hit in the only real phase are not dead") {
  const TempDir folder;
  folder.write("t.jsonl", events("w=1MB | " + repeat(1, 20, "a=4MB -a b=8MB -b")));
  CHECK_LACKS(shell(folder, "vkpool profile t.jsonl -p shape-pool").out, "never hit again");
  const std::string snapshot = source_path("../shared/public/snapshots/warm-growing.pickle");
  SKIP_UNLESS(std::filesystem::exists(snapshot), "../shared is not there");
  const auto report =
      nlohmann::json::parse(profile_of_data(snapshot + " -p shape-pool --format json"));
  CHECK_LACKS(report["verdict"].dump(), "never hit again");
  for (const auto& key : report["policies"][0]["peak"]["idle_by_key"])
    CHECK_EQ(key["hit_again"], key["hits"] > 0);
}

TEST_CASE("text is one screen that ends in the verdict, and --full has the tables") {
  for (const std::string arguments :
       {"programs/rend-fif2.json.zst", "programs/rend-fif2.json.zst -p vma",
        "$TRACES/real/gpt2-decode.json -p shape-pool"}) {
    const std::string text = profile_of_data(arguments);
    CHECK_LE(std::ranges::count(text, '\n'), 24);
    CHECK_HAS(text, "Verdict");
    CHECK_LACKS(text, "Lifetimes");
    CHECK_HAS(profile_of_data(arguments + " --full"), "Lifetimes");
  }
}

TEST_CASE("a renderer has resources, and only a model has weights and tensors") {
  const TempDir folder;
  folder.write("t.jsonl",
               events("d=8MB#depth t9=900#atlas " + repeat(10, 40, "| t$=$00#atlas -t^")));
  const std::string text = shell(folder, "vkpool profile t.jsonl -p shape-pool --full").out;
  CHECK_HAS(text, "resources are returned and replaced");
  for (const char* word : {"eights", "tensor"}) CHECK_LACKS(text, word);
  CHECK_HAS(profile_of_data("$TRACES/real/gpt2-decode.json"), "Weights and state");
}

}  // namespace
}  // namespace vkpool::test
