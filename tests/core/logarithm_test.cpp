#include "core/logarithm.h"

#include <cmath>

#include "support/property.h"

namespace vkpool::test {

TEST_CASE("the portable logarithm and its inverse agree with the C library's") {
  check_property(2000, [] {
    const double value =
        std::ldexp(static_cast<double>(draw(1, uint64_t{1} << 53)), -static_cast<int>(draw(0, 80)));
    const double logarithm = std::log(value);
    RC_ASSERT(std::abs(portable_log(value) - logarithm) <= 1e-15 * std::abs(logarithm));
    RC_ASSERT(std::abs(portable_exp(logarithm) / std::exp(logarithm) - 1) <= 1e-15);
  });
  CHECK_EQ(portable_log(1), 0);
  CHECK_EQ(portable_exp(0), 1);
  CHECK_EQ(portable_exp(portable_log(0)), 0);
}

}  // namespace vkpool::test
