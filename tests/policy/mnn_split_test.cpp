#include "support/placed.h"

namespace vkpool::test {

TEST_CASE("mnn-split rejoins siblings only") {
  // b and c touch, but c's sibling is the live d.
  CHECK_EQ(actions("r=384 -r b=128 c=128 d=128 -b -c e=256", "mnn-split"),
           "+384 0@0 0@0 0@128 0@256 +256 1@0");
  CHECK_EQ(actions("r=384 -r b=128 c=128 d=128 -b -c -d e=384", "mnn-split"),
           "+384 0@0 0@0 0@128 0@256 0@0");
  CHECK_EQ(actions("r=256 -r a=64 s=64! -s clear", "mnn-split"), "+256 0@0 0@0 +64 1@0 -64");
}

TEST_CASE("mnn-split pads unless the alignment divides the device's atom") {
  CHECK_EQ(actions("a=512@128 -a b=512@128", "mnn-split"), "+512 0@0 +512 1@0");
  DeviceInfo device = ideal_device_info();
  device.limits.atom_size = 256;
  CHECK_EQ(actions("a=512@128 -a b=1@128 c=1", "mnn-split", 1, {}, device), "+512 0@0 0@0 0@256");
}

}  // namespace vkpool::test
