#pragma once

#include <array>
#include <bit>

#include "policy/ranges/ranges.h"

namespace vkpool {

/// TLSF's index: holes in lists by size class, with two levels of bitmaps over the lists. Each
/// doubling of size has 32 classes, and every step takes constant time.
class ByClass {
 public:
  /// Sizes and offsets are multiples of this.
  static constexpr uint64_t kGrain = 64;

  ByClass() { heads_.fill(kNone); }

  template <typename Blocks>
  void insert(Ranges& ranges, RangeId id, const Blocks& /*blocks*/) {
    Range& range = ranges[id];
    const uint32_t bin = range.bin = static_cast<uint16_t>(bin_of(range.size));
    range.previous = kNone;
    range.next = std::exchange(heads_[bin], id);
    ranges[range.next].previous = id;
    words_[bin / 64] |= uint64_t{1} << bin % 64;
    filled_words_ |= 1U << bin / 64;
  }

  template <typename Blocks>
  void erase(Ranges& ranges, RangeId id, const Blocks& /*blocks*/) {
    const Range& range = ranges[id];
    const uint32_t bin = range.bin;
    const RangeId next = range.next;
    const RangeId previous = range.previous;
    ranges[next].previous = previous;
    ranges[previous].next = next;
    // This uses masks, because a branch here is mispredicted too often.
    heads_[bin] ^= (id ^ next) & (0U - static_cast<uint32_t>(previous == kNone));
    words_[bin / 64] &= ~(static_cast<uint64_t>((previous & next) == kNone) << bin % 64);
    filled_words_ &= ~(static_cast<uint32_t>(words_[bin / 64] == 0) << bin / 64);
  }

  /// Returns a fitting hole among the newest `Tries` of the size's own class, or else the newest
  /// hole of the next class that is sure to fit. Returns `kNone` if there is none.
  template <int Tries = 1>
  RangeId find(const Ranges& ranges, uint64_t size, uint64_t alignment) const {
    RangeId own = heads_[bin_of(size)];
    for (int tries = 0; tries < Tries && own != kNone; ++tries, own = ranges[own].next) {
      if (ranges[own].holds(size, alignment)) return own;
    }
    return first_from(bin_of(size + alignment - 2 * kGrain) + 1);
  }

  /// The newest hole of the lowest class from `bin` on that has one.
  RangeId first_from(uint32_t bin) const {
    uint32_t word = bin / 64;
    uint64_t bits = words_[word] & UINT64_MAX << bin % 64;
    if (bits == 0) {
      const uint32_t higher = filled_words_ & UINT32_MAX << word << 1;
      if (higher == 0) return kNone;
      word = std::countr_zero(higher);
      bits = words_[word];
    }
    return heads_[word * 64 + std::countr_zero(bits)];
  }

  /// The newest hole of the highest class below `bin` that has one.
  RangeId last_below(uint32_t bin) const {
    uint32_t word = bin / 64;
    uint64_t bits = words_[word] & ~(UINT64_MAX << bin % 64);
    if (bits == 0) {
      const uint32_t lower = filled_words_ & ~(UINT32_MAX << word);
      if (lower == 0) return kNone;
      word = static_cast<uint32_t>(std::bit_width(lower)) - 1;
      bits = words_[word];
    }
    return heads_[word * 64 + std::bit_width(bits) - 1];
  }

  static uint32_t bin_of(uint64_t size) {
    const uint64_t grains = size / kGrain;
    const uint32_t shift = shift_for(grains);
    return (shift << kClassBits) + static_cast<uint32_t>(grains >> shift);
  }

  /// Rounds up to the size at which a class starts.
  static uint64_t round_to_class(uint64_t size) {
    return align_up(size, kGrain << shift_for(size / kGrain));
  }

 private:
  static constexpr int kClassBits = 5;
  static constexpr size_t kWords = 28;

  static uint32_t shift_for(uint64_t grains) {
    // The `| 1` keeps 0 away from bit_width, which would need a branch for it.
    return static_cast<uint32_t>(std::bit_width(grains >> kClassBits | 1) - 1);
  }

  std::array<RangeId, kWords * 64> heads_{};
  std::array<uint64_t, kWords> words_{};
  uint32_t filled_words_ = 0;
};

}  // namespace vkpool
