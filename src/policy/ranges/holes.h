#pragma once

#include <absl/container/btree_map.h>

#include <algorithm>
#include <cassert>

#include "core/slots.h"
#include "policy/ranges/ranges.h"

namespace vkpool {

/// Ranges whose holes merge as soon as they touch, and are kept in an `Index` with `insert` and
/// `erase`. It takes blocks from a pool's backing and gives them back.
template <typename Index>
class Holes {
 public:
  struct SplitBlock {
    /// The block's place in the order of creation.
    uint64_t serial = 0;
    uint64_t size = 0;
    /// The range at offset 0, which lasts as long as the block. It is `kNone` once the block is
    /// freed.
    RangeId first = kNone;
    /// Requests see only the holes of their own group.
    uint32_t group = 0;
    bool in_emptied = false;
  };

  explicit Holes(Backing& backing, Index index = Index())
      : backing_(backing), index_(std::move(index)) {}

  const Range& operator[](RangeId id) const { return ranges_[id]; }
  const Ranges& ranges() const { return ranges_; }
  const Index& index() const { return index_; }
  Index& index() { return index_; }
  const SplitBlock& block(BlockId id) const { return blocks_[id]; }
  /// Indexed by block, including those that are freed or belong to another pool.
  const std::vector<SplitBlock>& blocks() const { return blocks_; }

  RangeId reserve_ranges(size_t count) { return ranges_.reserve(count); }

  /// Acquires a block and returns the hole that covers it, or `kNone` if the backing refuses.
  /// A `serial` replaces the block's place in the order of creation.
  RangeId grow(uint64_t size, uint32_t group = 0, std::optional<uint64_t> serial = std::nullopt) {
    const auto id = backing_.acquire(size);
    if (!id) return kNone;
    const RangeId hole = ranges_.add_block(*id, size);
    SplitBlock& block = grow_to(blocks_, *id);
    block = {serial.value_or(blocks_made_++), size, hole, group, block.in_emptied};
    // A return must need no memory.
    emptied_.reserve(blocks_.capacity());
    note_emptied(*id);
    insert(hole);
    return hole;
  }

  /// Occupies `size` bytes after the hole's first `skipped` bytes. The rest of the hole stays free.
  [[gnu::always_inline]] RangeId take(RangeId hole, uint64_t size, uint64_t skipped = 0) {
    assert(ranges_.is_hole(hole) && skipped + size <= ranges_[hole].size);
    erase(hole);
    if (skipped > 0) insert(std::exchange(hole, ranges_.split(hole, skipped)));
    if (size < ranges_[hole].size) insert(ranges_.split(hole, size));
    ranges_[hole].free = false;
    return hole;
  }

  /// Frees the range, and returns the hole that it has merged into.
  RangeId give_back(RangeId id) {
    assert(!ranges_.is_hole(id));
    if (const RangeId above = ranges_[id].above; ranges_.is_hole(above)) {
      erase(above);
      ranges_.absorb_above(id);
    }
    if (const RangeId below = ranges_[id].below; ranges_.is_hole(below)) {
      erase(below);
      ranges_.absorb_above(id = below);
    }
    ranges_[id].free = true;
    insert(id);
    if (ranges_[id].is_whole_block()) note_emptied(ranges_[id].block);
    return id;
  }

  /// `hole` must cover its whole block.
  void release(RangeId hole) {
    assert(ranges_.is_hole(hole) && ranges_[hole].is_whole_block());
    const BlockId id = ranges_[hole].block;
    erase(hole);
    ranges_.remove(hole);
    blocks_[id].first = kNone;
    backing_.release(id);
  }

  /// Returns the holes that cover a whole block.
  std::vector<RangeId> unused() {
    std::erase_if(emptied_, [&](BlockId id) {
      SplitBlock& block = blocks_[id];
      block.in_emptied = ranges_.is_hole(block.first) && ranges_[block.first].is_whole_block();
      return !block.in_emptied;
    });
    std::ranges::sort(emptied_);
    std::vector<RangeId> holes;
    holes.reserve(emptied_.size());
    for (const BlockId id : emptied_) holes.push_back(blocks_[id].first);
    return holes;
  }

  void release_unused() {
    for (const RangeId hole : unused()) release(hole);
  }

  /// Returns a placement at the range's first offset with this alignment.
  Placement placement(RangeId id, uint64_t alignment) const {
    return {ranges_[id].block, align_up(ranges_[id].offset, alignment), id};
  }

 private:
  void note_emptied(BlockId id) {
    if (!std::exchange(blocks_[id].in_emptied, true)) emptied_.push_back(id);
  }
  [[gnu::always_inline]] void insert(RangeId id) { index_.insert(ranges_, id, blocks_); }
  [[gnu::always_inline]] void erase(RangeId id) { index_.erase(ranges_, id, blocks_); }

  Backing& backing_;
  Ranges ranges_;
  Index index_;
  std::vector<SplitBlock> blocks_;
  /// The blocks that have been empty since the last call of `unused`, and may still be.
  std::vector<BlockId> emptied_;
  uint64_t blocks_made_ = 0;
};

/// Holes by group, then size, then address order: older block first, then lower offset.
class BySize {
 public:
  using Key = std::tuple<uint32_t, uint64_t, uint64_t, uint64_t>;
  using Map = absl::btree_map<Key, RangeId>;

  template <typename Blocks>
  void insert(const Ranges& ranges, RangeId id, const Blocks& blocks) {
    holes_.emplace(key_of(ranges[id], blocks), id);
  }
  template <typename Blocks>
  void erase(const Ranges& ranges, RangeId id, const Blocks& blocks) {
    holes_.erase(key_of(ranges[id], blocks));
  }

  /// The group's holes of at least `size` bytes, smallest first.
  std::pair<Map::const_iterator, Map::const_iterator> at_least(uint64_t size,
                                                               uint32_t group = 0) const {
    return {holes_.lower_bound({group, size, 0, 0}), holes_.lower_bound({group + 1, 0, 0, 0})};
  }

  /// Returns `kNone` if the group has no hole of at least `size` bytes.
  RangeId smallest(uint64_t size, uint32_t group = 0) const {
    const auto found = holes_.lower_bound({group, size, 0, 0});
    return found != holes_.end() && std::get<0>(found->first) == group ? found->second : kNone;
  }

 private:
  template <typename Blocks>
  static Key key_of(const Range& range, const Blocks& blocks) {
    return {blocks[range.block].group, range.size, blocks[range.block].serial, range.offset};
  }

  Map holes_;
};

}  // namespace vkpool
