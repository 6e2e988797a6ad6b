#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "core/arithmetic.h"

namespace vkpool {

/// A set of TLSF's size classes, as two levels of bitmaps. Each doubling of size has 32 classes,
/// and every step takes constant time.
class SizeClasses {
 public:
  /// The width of the narrowest classes.
  static constexpr uint64_t kGrain = 64;
  static constexpr uint32_t kCount = 28 * 64;

  static uint32_t bin_of(uint64_t size) {
    const uint64_t grains = size / kGrain;
    const uint32_t shift = shift_for(grains);
    return (shift << kClassBits) + static_cast<uint32_t>(grains >> shift);
  }

  /// Rounds up to the size at which a class starts.
  static uint64_t round_to_class(uint64_t size) {
    return align_up(size, kGrain << shift_for(size / kGrain));
  }

  void insert(uint32_t bin) {
    words_[bin / 64] |= uint64_t{1} << bin % 64;
    filled_words_ |= 1U << bin / 64;
  }

  /// This uses masks, because a branch here is mispredicted too often.
  void erase_if(uint32_t bin, bool is_empty) {
    words_[bin / 64] &= ~(static_cast<uint64_t>(is_empty) << bin % 64);
    filled_words_ &= ~(static_cast<uint32_t>(words_[bin / 64] == 0) << bin / 64);
  }

  /// The lowest class in the set from `bin` on, or `kCount`.
  uint32_t first_from(uint32_t bin) const {
    uint32_t word = bin / 64;
    uint64_t bits = words_[word] & UINT64_MAX << bin % 64;
    if (bits == 0) {
      const uint32_t higher = filled_words_ & UINT32_MAX << word << 1;
      if (higher == 0) return kCount;
      word = std::countr_zero(higher);
      bits = words_[word];
    }
    return word * 64 + std::countr_zero(bits);
  }

  /// The highest class in the set below `bin`, or `kCount`.
  uint32_t last_below(uint32_t bin) const {
    uint32_t word = bin / 64;
    uint64_t bits = words_[word] & ~(UINT64_MAX << bin % 64);
    if (bits == 0) {
      const uint32_t lower = filled_words_ & ~(UINT32_MAX << word);
      if (lower == 0) return kCount;
      word = static_cast<uint32_t>(std::bit_width(lower)) - 1;
      bits = words_[word];
    }
    return word * 64 + static_cast<uint32_t>(std::bit_width(bits)) - 1;
  }

 private:
  static constexpr int kClassBits = 5;

  static uint32_t shift_for(uint64_t grains) {
    // The `| 1` keeps 0 away from bit_width, which would need a branch for it.
    return static_cast<uint32_t>(std::bit_width(grains >> kClassBits | 1) - 1);
  }

  std::array<uint64_t, kCount / 64> words_{};
  uint32_t filled_words_ = 0;
};

}  // namespace vkpool
