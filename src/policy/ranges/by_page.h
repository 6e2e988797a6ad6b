#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <tuple>
#include <vector>

#include "core/slots.h"
#include "policy/ranges/by_class.h"

namespace vkpool {

/// An index of holes by size class that also knows which of them hold whole pages. Most requests
/// never ask about pages, so the trees for that are only brought up to date when one does.
class ByPage {
 public:
  explicit ByPage(uint64_t page_size) : page_size_(page_size) {}

  template <typename Blocks>
  void insert(Ranges& ranges, RangeId id, const Blocks& blocks) {
    by_class_.insert(ranges, id, blocks);
    if (ranges[id].size >= page_size_) note(id, pages_in(ranges[id]).size, /*present=*/true);
  }
  template <typename Blocks>
  void erase(Ranges& ranges, RangeId id, const Blocks& blocks) {
    by_class_.erase(ranges, id, blocks);
    if (ranges[id].size >= page_size_) note(id, pages_in(ranges[id]).size, /*present=*/false);
  }

  const ByClass& by_class() const { return by_class_; }
  /// The bytes of all whole pages that are free.
  uint64_t free_page_bytes() const { return free_page_bytes_; }

  /// Returns the fewest whole pages in a row that have `bytes`, or else the most. Some page must be
  /// free.
  PageRun run_for(const Ranges& ranges, uint64_t bytes) {
    catch_up(ranges);
    auto found = by_size_.lower_bound({bytes, 0, 0});
    if (found == by_size_.end()) --found;
    const auto [size, block, offset] = *found;
    return {block, offset, size};
  }

  /// Returns the hole that covers these bytes, which start on a page. Returns `kNone` if they are
  /// not all free, or if their hole has no whole page.
  RangeId hole_over(const Ranges& ranges, const PageRun& bytes) {
    catch_up(ranges);
    const auto above = by_address_.upper_bound({bytes.block, bytes.offset});
    if (above == by_address_.begin()) return kNone;
    const RangeId hole = std::prev(above)->second;
    const Range& range = ranges[hole];
    return range.block == bytes.block && bytes.offset + bytes.size <= range.offset + range.size
               ? hole
               : kNone;
  }

 private:
  struct Entry {
    /// What the trees hold for this range. The size is 0 if they hold nothing.
    PageRun indexed;
    bool is_hole = false;
    bool stale = false;
  };

  PageRun pages_in(const Range& range) const {
    const uint64_t start = align_up(range.offset, page_size_);
    return {range.block, start, (range.offset + range.size - start) & ~(page_size_ - 1)};
  }

  void note(RangeId id, uint64_t page_bytes, bool present) {
    if (page_bytes == 0) return;
    free_page_bytes_ += present ? page_bytes : 0 - page_bytes;
    Entry& entry = grow_to(entries_, id);
    entry.is_hole = present;
    if (!std::exchange(entry.stale, true)) stale_.push_back(id);
  }

  void catch_up(const Ranges& ranges) {
    // Another range may now have an old entry's address, so every old entry goes first.
    for (const RangeId id : stale_) {
      const PageRun old = std::exchange(entries_[id].indexed, {});
      if (old.size == 0) continue;
      by_address_.erase({old.block, old.offset});
      by_size_.erase({old.size, old.block, old.offset});
    }
    for (const RangeId id : stale_) {
      Entry& entry = entries_[id];
      entry.stale = false;
      if (!entry.is_hole) continue;
      const PageRun& run = entry.indexed = pages_in(ranges[id]);
      by_address_.emplace(std::pair(run.block, run.offset), id);
      by_size_.emplace(run.size, run.block, run.offset);
    }
    stale_.clear();
  }

  uint64_t page_size_;
  uint64_t free_page_bytes_ = 0;
  std::vector<Entry> entries_;
  std::vector<RangeId> stale_;
  absl::btree_map<std::pair<BlockId, uint64_t>, RangeId> by_address_;
  absl::btree_set<std::tuple<uint64_t, BlockId, uint64_t>> by_size_;
  ByClass by_class_;
};

}  // namespace vkpool
