#pragma once

#include <absl/numeric/int128.h>

#include <utility>

#include "core/units.h"

namespace vkpool {

/// An exact figure, so that a value equal to its limit passes on every machine.
struct Fraction {
  absl::uint128 part = 0;
  absl::uint128 whole = 1;

  double value() const { return static_cast<double>(part) / static_cast<double>(whole); }
  /// Rounds down, and saturates at UINT64_MAX.
  uint64_t floor() const {
    return static_cast<uint64_t>(std::min<absl::uint128>(part / whole, UINT64_MAX));
  }

  // `part` and `whole` must each fit in 64 bits.
  Fraction grown_by(Ratio growth) const {
    return {part * (Ratio::kOne + growth.billionths), whole * Ratio::kOne};
  }
  Fraction raised_by(Ratio rise) const {
    return {part * Ratio::kOne + whole * rise.billionths, whole * Ratio::kOne};
  }
  Fraction lowered_by(Ratio drop) const {
    const absl::uint128 scaled = part * Ratio::kOne;
    return {scaled - std::min(scaled, whole * drop.billionths), whole * Ratio::kOne};
  }

  /// Compares by continued fractions, because cross products could overflow.
  friend bool operator<(Fraction a, Fraction b) {
    while (a.part / a.whole == b.part / b.whole) {
      const Fraction rest_of_a{a.whole, a.part % a.whole};
      const Fraction rest_of_b{b.whole, b.part % b.whole};
      if (rest_of_a.whole == 0 || rest_of_b.whole == 0) return rest_of_b.whole != 0;
      a = rest_of_b;
      b = rest_of_a;
    }
    return a.part / a.whole < b.part / b.whole;
  }
};

}  // namespace vkpool
