#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <cstdint>

namespace vkpool {

/// Finds each block a place on the chart's vertical axis: the tightest gap, or else the top.
class Shelves {
 public:
  uint64_t take(uint64_t size) {
    const auto gap = by_size_.lower_bound({size, 0});
    if (gap == by_size_.end()) {
      top_ += size;
      return top_ - size;
    }
    const auto [gap_size, base] = *gap;
    close_gap(base, gap_size);
    if (gap_size > size) open_gap(base + size, gap_size - size);
    return base;
  }

  void give_back(uint64_t base, uint64_t size) {
    if (const auto above = by_base_.find(base + size); above != by_base_.end()) {
      size += above->second;
      close_gap(above->first, above->second);
    }
    if (auto below = by_base_.lower_bound(base);
        below != by_base_.begin() && (--below, below->first + below->second == base)) {
      base = below->first;
      size += below->second;
      close_gap(below->first, below->second);
    }
    if (base + size == top_) {
      top_ = base;
    } else {
      open_gap(base, size);
    }
  }

 private:
  void open_gap(uint64_t base, uint64_t size) {
    by_base_.emplace(base, size);
    by_size_.emplace(size, base);
  }
  void close_gap(uint64_t base, uint64_t size) {
    by_base_.erase(base);
    by_size_.erase({size, base});
  }

  absl::btree_map<uint64_t, uint64_t> by_base_;
  absl::btree_set<std::pair<uint64_t, uint64_t>> by_size_;
  uint64_t top_ = 0;
};

}  // namespace vkpool
