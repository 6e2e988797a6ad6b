#include <nlohmann/json.hpp>

#include <sstream>

#include "support/placed.h"

namespace vkpool::test {
namespace {

/// A step is `[id]` for a return, and `[id, size, alignment, is_image]` for a request.
std::string events_of_observed_steps(const nlohmann::json& steps) {
  std::string text;
  for (const auto& step : steps) {
    nlohmann::json event{{"op", "return"}, {"id", step[0]}};
    if (step.size() > 1) {
      event.update({{"op", "alloc"}, {"size", step[1]}, {"alignment", step[2]}});
      if (step[3] == 1) event["image"] = {{"extent", {1, 1}}, {"format", "R8_UINT"}};
    }
    text += event.dump() + '\n';
  }
  return text;
}

}  // namespace

TEST_CASE("gpu-allocator takes the blocks and offsets that the crate was seen to take") {
  std::istringstream lines(read_file(source_path("tests/data/gpu-allocator.jsonl")));
  int sequences = 0;
  for (std::string line; std::getline(lines, line); ++sequences) {
    const auto seen = nlohmann::json::parse(line);
    INFO(seen["name"].get<std::string>());
    DeviceInfo device = ideal_device_info();
    device.limits.granularity = seen["granularity"];
    ReplayOptions options;
    if (seen.contains("budget")) options.budget = seen["budget"].get<uint64_t>();
    CHECK_EQ(actions(events_of_observed_steps(seen["steps"]), seen["policy"].get<std::string>(), 1,
                     options, device),
             seen["observed"].get<std::string>());
  }
  CHECK_GT(sequences, 0);
}

TEST_CASE("gpu-allocator doubles its block size for each shared block that it holds") {
  const char* policy = "gpu-allocator:min_block=8MB,max_block=40MB";
  CHECK_EQ(actions("a=8MB b=16MB c=32MB d=40MB e=1MB", policy, kMB),
           "+8 0@0 +16 1@0 +32 2@0 +40 3@0 +40 4@0");
  CHECK_EQ(actions("a=8MB b=16MB c=32MB -b -c d=1MB", policy, kMB),
           "+8 0@0 +16 1@0 +32 2@0 -16 -32 +16 3@0");
}

TEST_CASE("gpu-allocator keeps its block sizes to what the crate and the device allow") {
  CHECK_EQ(actions("a=1MB", "gpu-allocator:min_block=5MB", kMB), "+8 0@0");
  CHECK_EQ(actions("a=1MB", "gpu-allocator:min_block=1GB", kMB), "+256 0@0");
  CHECK_EQ(actions("a=4MB b=1MB", "gpu-allocator:max_block=4MB", kMB), "+4 0@0 +4 1@0");
  CHECK_HAS(error_of([] { parse_policy("gpu-allocator:min_block=1MB"); }), "at least");
  DeviceInfo device = ideal_device_info();
  device.limits.max_allocation_size = 100 * kMB;
  CHECK_EQ(actions("a=1MB", "gpu-allocator", kMB, {}, device), "+100 0@0");
}

TEST_CASE("gpu-allocator halves its blocks in host-visible memory") {
  DeviceInfo device = ideal_device_info();
  device.ideal = false;
  CHECK_EQ(actions("a=1MB", "gpu-allocator", kMB, {}, device), "+64 0@0");
  CHECK_EQ(actions("a=1MB", "gpu-allocator:host_divisor=4", kMB, {}, device), "+32 0@0");
}

TEST_CASE("gpu-allocator frees the block of a separate request, and ignores clear") {
  CHECK_EQ(actions("a=1MB! b=1MB -a -b clear c=1MB", "gpu-allocator", kMB),
           "+1 0@0 +128 1@0 -1 1@0");
}

TEST_CASE("gpu-allocator takes the lowest of equal holes") {
  CHECK_EQ(actions("a=1MB b=1MB c=1MB d=1MB -a -c e=1MB", "gpu-allocator", kMB),
           "+128 0@0 0@1 0@2 0@3 0@0");
}

TEST_CASE("gpu-allocator finds the last block with room among many full ones") {
  const std::string full = repeat(0, 99, "a$=3MB b$=1MB");
  CHECK(actions(full + "-b0 -b37 -b64 c=1MB d=1MB e=1MB f=1MB",
                "gpu-allocator:min_block=4MB,max_block=4MB", kMB)
            .ends_with("99@3 64@3 37@3 0@3 +4 100@0"));
}

TEST_CASE("gpu-allocator stops trying holes that alignment spoils") {
  // The holes of 64 bytes are all misaligned, and are tried before the one of 128 bytes at 0.
  const auto last_placement = [](int spoiled) {
    const std::string text = actions("x=128 y=64 " + repeat(1, spoiled, "a$=64 b$=64") +
                                         repeat(1, spoiled, "-a$") + "-x z=64@128",
                                     "gpu-allocator");
    return text.substr(text.rfind(' ') + 1);
  };
  CHECK_EQ(last_placement(255), "0@0");
  CHECK_EQ(last_placement(256), "0@33024");
}

}  // namespace vkpool::test
