#include "support/placed.h"

namespace vkpool::test {

TEST_CASE("halide-block tries only the newest block with enough spare bytes") {
  // Block 1 has 2,048 spare bytes in two pieces, and block 0 is empty.
  CHECK_EQ(actions("a=4096 b=1024 c=1024 d=1024 e=1024 -a -b -d f=2048", "halide-block"),
           "+4096 0@0 +4096 1@0 1@1024 1@2048 1@3072 +4096 2@0");
  CHECK_EQ(actions("a=64 -a s=64! b=64", "halide-block"), "+4096 0@0 0@0 0@64");
  CHECK_EQ(actions("s=64! b=64", "halide-block"), "+4096 0@0 +4096 1@0");
}

TEST_CASE("halide-block has the five settings of HL_VK_ALLOC_CONFIG") {
  CHECK_EQ(actions("a=3MB b=3MB c=1MB", "halide-block:config=4", kMB), "+3 0@0 +3 1@0 !");
  CHECK_EQ(actions("a=4MB b=1MB", "halide-block:max_pool=4MB", kMB), "+4 0@0 !");
  CHECK_EQ(actions("a=1MB b=1MB", "halide-block:config=0:32", kMB), "+32 0@0 0@1");
  CHECK_EQ(actions("a=1", "halide-block:config=0:0"), "+64 0@0");
  CHECK_EQ(actions("a=2MB b=2097153", "halide-block:config=0:0:2", kMB), "+2 0@0 !");
  CHECK_EQ(actions("a=1MB b=1MB c=1MB", "halide-block:config=0;0;0;2", kMB), "+1 0@0 +1 1@0 !");
  CHECK_EQ(actions("a=1 b=1", "halide-block:multiple=1000"), "+4096 0@0 0@1024");
  CHECK_HAS(simulate("a=1MB b=1MB", "halide-block:max_blocks=1").failure.value().message,
            "max_blocks, 1");
  CHECK_EQ(actions("a=1MB", "halide-block:config=0:2,min_block=4MB", kMB), "+4 0@0");
  CHECK_HAS(error_of([] { parse_policy("halide-block:config=0::8"); }), "none left empty");
}

}  // namespace vkpool::test
