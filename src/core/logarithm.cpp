#include "core/logarithm.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace vkpool {
namespace {

/// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
constexpr double kLn2Head = 0x1.62e42feep-1;
constexpr double kLn2Tail = 0x1.a39ef35793c76p-33;

}  // namespace

double portable_log(double value) {
  if (value == 0) return -std::numeric_limits<double>::infinity();
  int exponent = 0;
  double near_one = std::frexp(value, &exponent);
  if (near_one < std::numbers::sqrt2 / 2) {
    near_one *= 2;
    --exponent;
  }
  // ln x is 2 artanh((x - 1) / (x + 1)).
  const double ratio = (near_one - 1) / (near_one + 1);
  double series = 0;
  for (int odd = 25; odd > 0; odd -= 2) series = series * ratio * ratio + 1.0 / odd;
  return exponent * kLn2Head + (2 * ratio * series + exponent * kLn2Tail);
}

double portable_exp(double power) {
  constexpr double kPastTheRange = 800;
  if (!(std::abs(power) < kPastTheRange)) return std::exp(power);
  const double twos = std::floor(power / std::numbers::ln2 + 0.5);
  const double rest = (power - twos * kLn2Head) - twos * kLn2Tail;
  double series = 1;
  for (int term = 16; term > 0; --term) series = 1 + series * rest / term;
  return std::ldexp(series, static_cast<int>(twos));
}

}  // namespace vkpool
