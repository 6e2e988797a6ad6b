#pragma once

#include <cassert>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "core/compiler.h"
#include "core/prefetcher.h"
#include "vkpool/policy.h"

namespace vkpool {

using RangeId = uint32_t;

/// A stretch of a block, in use or a hole.
struct Range {
  uint64_t offset = 0;
  uint64_t size = 0;
  /// Its neighbours in the block.
  RangeId below = kNone;
  RangeId above = kNone;
  /// The index of holes uses these links while the range is a hole.
  RangeId previous = kNone;
  RangeId next = kNone;
  BlockId block = 0;
  uint16_t bin = 0;
  bool free = true;

  bool is_whole_block() const { return (below & above) == kNone; }
  /// The bytes before its first aligned offset.
  uint64_t padding_for(uint64_t alignment) const { return align_up(offset, alignment) - offset; }
  bool holds(uint64_t bytes, uint64_t alignment) const {
    return bytes + padding_for(alignment) <= size;
  }
};

/// Blocks cut into ranges that know their neighbours. Every step takes constant time.
class Ranges {
 public:
  /// `kNone` selects a sentinel range that is never a hole and accepts any link, which saves a
  /// branch on each neighbour.
  Range& operator[](RangeId id) { return ranges_[id + 1]; }
  const Range& operator[](RangeId id) const { return ranges_[id + 1]; }
  bool is_hole(RangeId id) const { return (*this)[id].free; }
  void prefetch(uint64_t id) const { prefetch_if_within(ranges_, id + 1); }
  void prefetch_neighbours(uint64_t id) const {
    const Range& range = ranges_[id + 1 < ranges_.size() ? id + 1 : 0];
    prefetch_address(ranges_.data() + (range.below + 1));
    prefetch_address(ranges_.data() + (range.above + 1));
  }

  /// Returns the hole that covers the new block.
  RangeId add_block(BlockId block, uint64_t size) {
    const RangeId id = vacant();
    (*this)[id] = {.size = size, .block = block};
    return id;
  }

  /// After this, `count` splits need no memory. Returns an id above any that they can give.
  RangeId reserve(size_t count) {
    if (ranges_.size() + count > ranges_.capacity()) ranges_.reserve(2 * ranges_.size() + count);
    return static_cast<RangeId>(ranges_.size() + count);
  }

  void remove(RangeId id) { (*this)[id].next = std::exchange(first_vacant_, id); }

  /// Keeps the first `size` bytes in `id`, and returns the hole made of the rest.
  [[gnu::always_inline]] RangeId split(RangeId id, uint64_t size) {
    const RangeId rest = vacant();
    Range& range = (*this)[id];
    assert(size <= range.size);
    (*this)[rest] = {.offset = range.offset + size,
                     .size = range.size - size,
                     .below = id,
                     .above = range.above,
                     .block = range.block};
    (*this)[range.above].below = rest;
    range.above = rest;
    range.size = size;
    return rest;
  }

  [[gnu::always_inline]] void absorb_above(RangeId id) {
    Range& range = (*this)[id];
    const RangeId above = range.above;
    assert(above != kNone && range.offset + range.size == (*this)[above].offset);
    range.size += (*this)[above].size;
    range.above = (*this)[above].above;
    (*this)[range.above].below = id;
    remove(above);
  }

 private:
  [[gnu::always_inline]] RangeId vacant() {
    if (first_vacant_ != kNone) return std::exchange(first_vacant_, (*this)[first_vacant_].next);
    ranges_.emplace_back();
    return static_cast<RangeId>(ranges_.size() - 2);
  }

  std::vector<Range> ranges_{{.free = false}};
  RangeId first_vacant_ = kNone;
};

}  // namespace vkpool
