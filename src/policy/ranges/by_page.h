#pragma once

#include <absl/container/btree_map.h>

#include <vector>

#include "core/slots.h"
#include "policy/ranges/by_class.h"

namespace vkpool {

/// An index of holes by size class that also knows which of them hold whole pages. Most requests
/// never ask for a hole by its address, so a block's tree is only brought up to date when one does.
class ByPage {
 public:
  explicit ByPage(uint64_t page_size) : page_size_(page_size) {}

  template <typename Blocks>
  void insert(Ranges& ranges, RangeId id, const Blocks& blocks) {
    by_class_.insert(ranges, id, blocks);
    if (ranges[id].size >= page_size_) note_hole(ranges[id], id);
  }
  template <typename Blocks>
  void erase(Ranges& ranges, RangeId id, const Blocks& blocks) {
    by_class_.erase(ranges, id, blocks);
    if (ranges[id].size >= page_size_) note_hole(ranges[id], kNone);
  }

  const ByClass& by_class() const { return by_class_; }
  /// The bytes of all whole pages that are free.
  uint64_t free_page_bytes() const { return free_page_bytes_; }

  PageRun pages_in(const Range& range) const {
    const uint64_t start = align_up(range.offset, page_size_);
    const uint64_t end = (range.offset + range.size) & ~(page_size_ - 1);
    return {range.block, start, end - std::min(start, end)};
  }

  /// Returns the hole with the fewest whole pages that have `bytes`, or else the one with the most.
  /// Some page must be free. Only a crowded class is not searched to its end.
  RangeId hole_for_pages(const Ranges& ranges, uint64_t bytes) {
    Found best;
    for (RangeId head = by_class_.first_from(SizeClasses::bin_of(bytes)); head != kNone;
         head = by_class_.first_from(ranges[head].bin + 1U)) {
      search_class(ranges, head, bytes, best);
      // A hole has less than two pages outside its whole ones.
      if (best.bytes == bytes ||
          (best.bytes > bytes && ranges[head].bin >= SizeClasses::bin_of(best.bytes + page_size_)))
        return best.hole;
    }
    for (RangeId head = by_class_.last_below(SizeClasses::bin_of(bytes));
         head != kNone && ranges[head].bin >= SizeClasses::bin_of(best.bytes + page_size_);
         head = by_class_.last_below(ranges[head].bin))
      search_class(ranges, head, bytes, best);
    return best.hole != kNone ? best.hole : any_hole_with_pages();
  }

  /// Returns the hole that covers these bytes, which start on a page. Returns `kNone` if they are
  /// not all free, or if their hole has no whole page.
  RangeId hole_over(const Ranges& ranges, const PageRun& bytes) {
    BlockHoles& block = by_block_[bytes.block];
    catch_up(block);
    const auto above = block.by_offset.upper_bound(bytes.offset);
    if (above == block.by_offset.begin()) return kNone;
    const RangeId hole = std::prev(above)->second;
    return bytes.offset + bytes.size <= ranges[hole].offset + ranges[hole].size ? hole : kNone;
  }

 private:
  static constexpr int kTries = 16;
  static constexpr size_t kMostChanges = 1024;

  struct Found {
    RangeId hole = kNone;
    uint64_t bytes = 0;
  };

  struct BlockHoles {
    absl::btree_map<uint64_t, RangeId> by_offset;
    /// What the tree has yet to hear. A hole that is gone is `kNone`.
    std::vector<std::pair<uint64_t, RangeId>> changes;
  };

  void search_class(const Ranges& ranges, RangeId hole, uint64_t wanted, Found& best) const {
    for (int tries = 0; hole != kNone && tries < kTries; ++tries, hole = ranges[hole].next) {
      const uint64_t bytes = pages_in(ranges[hole]).size;
      if (best.bytes < wanted ? bytes > best.bytes : bytes >= wanted && bytes < best.bytes)
        best = {hole, bytes};
    }
  }

  RangeId any_hole_with_pages() {
    for (BlockHoles& block : by_block_) {
      catch_up(block);
      if (!block.by_offset.empty()) return block.by_offset.begin()->second;
    }
    return kNone;
  }

  void note_hole(const Range& range, RangeId id) {
    const uint64_t bytes = pages_in(range).size;
    if (bytes == 0) return;
    free_page_bytes_ += id != kNone ? bytes : 0 - bytes;
    BlockHoles& block = grow_to(by_block_, range.block);
    if (!block.changes.empty() && block.changes.back().first == range.offset) {
      block.changes.back().second = id;
    } else {
      block.changes.emplace_back(range.offset, id);
      if (block.changes.size() > kMostChanges) catch_up(block);
    }
  }

  static void catch_up(BlockHoles& block) {
    for (const auto& [offset, id] : block.changes) {
      if (id == kNone) {
        block.by_offset.erase(offset);
      } else {
        block.by_offset.insert_or_assign(offset, id);
      }
    }
    block.changes.clear();
  }

  uint64_t page_size_;
  uint64_t free_page_bytes_ = 0;
  std::vector<BlockHoles> by_block_;
  ByClass by_class_;
};

}  // namespace vkpool
