#include "support/placed.h"

namespace vkpool::test {

TEST_CASE("vma follows its block size, the heap and the budget, and names its version") {
  if (!vma_policy().unavailable.empty())
    CHECK_HAS(error_of([] { parse_policy("vma"); }), "vulkan-memory-allocator");
  SKIP_UNLESS(vma_policy().unavailable.empty(), "built without VMA");
  CHECK_EQ(actions("a=16MB b=16MB c=16MB d=129MB -d", "vma", kMB),
           "+32 0@0 0@16 +64 1@0 +129 2@0 -129");
  CHECK_EQ(actions("a=1MB", "vma:block=32MB", kMB), "+4 0@0");
  CHECK_EQ(actions("a=1MB", "vma", kMB, {.budget = 8 * kMB}), "+1 0@0");
  DeviceInfo device = ideal_device_info();
  device.heaps[0].size = kGB;
  CHECK_EQ(actions("a=1MB", "vma", kMB, {}, device), "+16 0@0");
  device.limits.granularity = 16'384;
  CHECK_FALSE(
      simulate_json(events("a=1 b=8193@8192 c=8192 -b") +
                        R"({"op":"alloc","id":1,"image":{"extent":[1,1],"format":"R8_UINT"}})",
                    "vma", {}, device)
          .failure);
  CHECK(simulate("a=1", "vma").policy_version.starts_with("VMA 3."));
}

}  // namespace vkpool::test
