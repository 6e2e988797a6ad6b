#include "support/placed.h"

namespace vkpool::test {

TEST_CASE("ncnn-blob takes the first hole in list order, where offset 0 goes to the front") {
  CHECK_EQ(actions("a=1MB x=1MB b=1MB c=1MB -b d=1MB -a e=1MB", "ncnn-blob", kMB),
           "+16 0@0 0@1 0@2 0@3 0@4 0@0");
  CHECK_EQ(actions("a=5MB b=1MB", "ncnn-blob:block=4MB", kMB), "+5 0@0 +4 1@0");
}

TEST_CASE("ncnn-blob clears only when nothing is live, and uses the device's grain") {
  CHECK_EQ(actions("a=16MB b=1MB -a clear s=1MB! -b clear", "ncnn-blob", kMB),
           "+16 0@0 +16 1@0 +1 2@0 -16 -16");
  DeviceInfo device = ideal_device_info();
  device.limits.storage_offset_alignment = 256;
  CHECK_EQ(actions("a=1 b=1", "ncnn-blob:block=1KB", 1, {}, device), "+1024 0@0 0@256");
}

}  // namespace vkpool::test
