#include "support/placed.h"

namespace vkpool::test {

TEST_CASE("bfc doubles its growth, but not again after a request that outgrew it") {
  CHECK_EQ(actions("a=2MB b=4MB c=9MB d=16MB e=1MB", "bfc", kMB),
           "+2 0@0 +4 1@0 +16 2@0 +16 3@0 +32 4@0");
  CHECK_EQ(actions("a=384MB b=128MB", "bfc", kMB), "+512 0@0 0@384");
  CHECK_EQ(actions("a=385MB b=1MB", "bfc", kMB), "+512 0@0 +512 1@0");
}

TEST_CASE("bfc under a limit takes what room there is, backs off, and collects garbage if asked") {
  CHECK_EQ(actions("a=9MB b=1MB", "bfc", kMB, {.budget = 10 * kMB}), "+10 0@0 !");
  CHECK_EQ(actions("a=4MB -a b=7MB", "bfc", kMB, {.budget = 10 * kMB}), "+4 0@0 !");
  CHECK_EQ(actions("a=4MB -a b=7MB", "bfc:garbage_collection", kMB, {.budget = 10 * kMB}),
           "+4 0@0 -4 +8 1@0");
  CHECK_EQ(actions("a=1MB", "bfc:allow_growth=false", kMB, {.budget = 10 * kMB}), "+10 0@0");
  CHECK_HAS(simulate("a=1", "bfc:allow_growth=false").failure.value().message, "set --budget");
  DeviceInfo device = ideal_device_info();
  device.limits.max_allocation_size = 2'000'000;
  // 0.9 × 2,097,152, rounded up to 256.
  CHECK_EQ(actions("a=1", "bfc", 1, {}, device), "+1887488 0@0");
}

}  // namespace vkpool::test
