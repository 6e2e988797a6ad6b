#include "support/helpers.h"

namespace vkpool::test {

TEST_CASE("direct reuses nothing and holds only what is live") {
  const Figures figures = simulate("a=100@4096 b=50 -a c=100 -b", "direct").figures;
  CHECK_EQ(figures.allocations, 3);
  CHECK_EQ(figures.peak_reserved_bytes, 150);
  CHECK_EQ(figures.final_reserved_bytes, 100);
}

}  // namespace vkpool::test
