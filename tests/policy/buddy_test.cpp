#include "support/placed.h"

namespace vkpool::test {

TEST_CASE("buddy rounds to powers of two, and rejoins only buddies") {
  CHECK_EQ(actions("a=65 b=64 c=64@256", "buddy:block=1KB"), "+1024 0@0 0@128 0@256");
  CHECK_EQ(actions("a=64 b=64 c=64 d=64 -b -c e=128 -a f=128 -f -d clear", "buddy:block=256"),
           "+256 0@0 0@64 0@128 0@192 +256 1@0 0@0 -256");
  CHECK_HAS(error_of([] { parse_policy("buddy:block=3MB"); }), "power of two");
}

}  // namespace vkpool::test
