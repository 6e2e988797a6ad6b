#include "support/placed.h"

namespace vkpool::test {

TEST_CASE("tlsf merges holes, aligns, and finds an exact fit again") {
  CHECK_EQ(actions("a=64 b=64 c=64 d=64 -a -c -b e=192", "tlsf:block=256"),
           "+256 0@0 0@64 0@128 0@192 0@0");
  CHECK_EQ(actions("a=1 b=1@1024 c=1", "tlsf:block=4096"), "+4096 0@0 0@1024 0@64");
  CHECK_EQ(actions("a=100000064 -a b=100000064", "tlsf"), "+100000064 0@0 0@0");
}

TEST_CASE("tlsf has 64-bit offsets, and keeps its blocks within the device's limit") {
  CHECK_EQ(actions("a=5GB b=1GB c=1024TB", "tlsf:block=8GB", kGB), "+8 0@0 0@5 +1048576 1@0");
  DeviceInfo device = ideal_device_info();
  device.limits.max_allocation_size = 1000;
  CHECK_EQ(actions("a=1 b=1000", "tlsf", 1, {}, device), "+960 0@0 +1000 1@0");
}

}  // namespace vkpool::test
