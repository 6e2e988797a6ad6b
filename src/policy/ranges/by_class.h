#pragma once

#include <array>

#include "policy/ranges/ranges.h"
#include "policy/ranges/size_classes.h"

namespace vkpool {

/// TLSF's index: holes in lists by size class. Every step takes constant time.
class ByClass {
 public:
  /// Sizes and offsets are multiples of this.
  static constexpr uint64_t kGrain = SizeClasses::kGrain;

  ByClass() { heads_.fill(kNone); }

  template <typename Blocks>
  [[gnu::always_inline]] void insert(Ranges& ranges, RangeId id, const Blocks& /*blocks*/) {
    Range& range = ranges[id];
    const uint32_t bin = range.bin = static_cast<uint16_t>(SizeClasses::bin_of(range.size));
    range.previous = kNone;
    range.next = std::exchange(heads_[bin], id);
    ranges[range.next].previous = id;
    filled_.insert(bin);
  }

  template <typename Blocks>
  [[gnu::always_inline]] void erase(Ranges& ranges, RangeId id, const Blocks& /*blocks*/) {
    const Range& range = ranges[id];
    const uint32_t bin = range.bin;
    const RangeId next = range.next;
    const RangeId previous = range.previous;
    ranges[next].previous = previous;
    ranges[previous].next = next;
    // This uses masks, because a branch here is mispredicted too often.
    heads_[bin] ^= (id ^ next) & (0U - static_cast<uint32_t>(previous == kNone));
    filled_.erase_if(bin, (previous & next) == kNone);
  }

  /// Returns a fitting hole among the newest `Tries` of the size's own class, or else the newest
  /// hole of the next class that is sure to fit. Returns `kNone` if there is none.
  template <int Tries = 1>
  RangeId find(const Ranges& ranges, uint64_t size, uint64_t alignment) const {
    RangeId own = heads_[SizeClasses::bin_of(size)];
    for (int tries = 0; tries < Tries && own != kNone; ++tries, own = ranges[own].next) {
      if (ranges[own].holds(size, alignment)) return own;
    }
    return first_from(SizeClasses::bin_of(size + alignment - 2 * kGrain) + 1);
  }

  /// The newest hole of the lowest class from `bin` on that has one.
  RangeId first_from(uint32_t bin) const { return heads_[filled_.first_from(bin)]; }

  /// The newest hole of the highest class below `bin` that has one.
  RangeId last_below(uint32_t bin) const { return heads_[filled_.last_below(bin)]; }

 private:
  /// The last entry stands for no class, and stays `kNone`.
  std::array<RangeId, SizeClasses::kCount + 1> heads_{};
  SizeClasses filled_;
};

}  // namespace vkpool
