#include "plan/search/sweep_fit.h"

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <algorithm>
#include <queue>

namespace vkpool {
namespace {

class FreeRanges {
 public:
  explicit FreeRanges(uint64_t floor) { add(floor, UINT64_MAX); }

  /// Takes the smallest range that may fit, or else one with room for the alignment too, or else
  /// one that holds a whole page. The last range has no end.
  uint64_t take(const Part& part, const Item& item) {
    for (uint64_t least = item.size;;
         least += least < item.size + item.alignment ? item.alignment : part.paging.stride) {
      const auto [size, low] = *by_size_.lower_bound({least, 0});
      const uint64_t offset = part.rest(item, low);
      if (offset + item.size > low + size) continue;
      remove(low, low + size);
      add(low, offset);
      add(offset + item.size, low + size);
      return offset;
    }
  }

  void give_back(uint64_t low, uint64_t high) {
    const auto above = ends_.upper_bound(low);
    const auto [above_low, above_high] = *above;
    if (above != ends_.begin() && std::prev(above)->second == low) {
      const uint64_t below = std::prev(above)->first;
      remove(below, std::exchange(low, below));
    }
    if (above_low == high) remove(above_low, high = above_high);
    add(low, high);
  }

 private:
  void add(uint64_t low, uint64_t high) {
    if (low == high) return;
    ends_.emplace(low, high);
    by_size_.emplace(high - low, low);
  }

  void remove(uint64_t low, uint64_t high) {
    ends_.erase(low);
    by_size_.erase({high - low, low});
  }

  absl::btree_map<uint64_t, uint64_t> ends_;
  absl::btree_set<std::pair<uint64_t, uint64_t>> by_size_;
};

}  // namespace

Offsets sweep_fit(const Part& part) {
  uint64_t floor = 0;
  for (const Piece& obstacle : part.obstacles) floor = std::max(floor, obstacle.high);
  FreeRanges free(floor);
  using Ending = std::pair<uint32_t, size_t>;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings;
  Offsets offsets;
  for (const Item& item : part.items) {
    for (; !endings.empty() && endings.top().first <= item.first; endings.pop()) {
      const size_t ended = endings.top().second;
      free.give_back(offsets[ended], offsets[ended] + part.items[ended].size);
    }
    endings.emplace(item.last, offsets.size());
    offsets.push_back(free.take(part, item));
  }
  return offsets;
}

}  // namespace vkpool
