#include "support/placed.h"

namespace vkpool::test {

TEST_CASE(
    "best-fit takes the smallest hole that holds the aligned request, the lowest among equals") {
  const std::string holes = "a=192 b=64 c=128 d=64 e=128 f=64 -a -e -c ";
  const std::string start = "+640 0@0 0@192 0@256 0@384 0@448 0@576 ";
  CHECK_EQ(actions(holes + "g=128", "best-fit:block=640"), start + "0@256");
  CHECK_EQ(actions(holes + "g=64@512", "best-fit:block=640"), start + "0@512");
  CHECK_EQ(actions("a=1KB -a b=2KB", "best-fit:block=1KB,trim", kKB, {.budget = 2 * kKB}),
           "+1 0@0 -1 +2 1@0");
}

}  // namespace vkpool::test
