#pragma once

#include <span>
#include <vector>

#include "plan/search/part.h"

namespace vkpool {

/// Finds the best of the items that lie within some sections. It is a k-d tree over where items
/// start and end, because a tree by start alone must visit every item that runs on too long.
class Unplaced {
 public:
  static constexpr uint32_t kNoRank = UINT32_MAX;

  explicit Unplaced(std::span<const Item> items);

  /// Holds every item again. A lower rank is better.
  void refill(std::span<const uint32_t> rank_by_item);
  /// Removes the best item within the sections and returns its index, if there is one.
  std::optional<uint32_t> take_best_within(uint32_t first, uint32_t last);

 private:
  static constexpr size_t kLeafSize = 8;

  /// An item that is placed keeps only its index.
  struct Point {
    uint32_t rank = kNoRank;
    uint32_t first = 0;
    uint32_t last = UINT32_MAX;
    uint32_t item = 0;
  };
  struct Node {
    /// For the point of the best rank, `item` is its place in `points_`.
    Point best;
    uint32_t latest_first = 0;
    uint32_t earliest_last = UINT32_MAX;
  };

  void arrange(size_t begin, size_t width, bool is_sorted_by_first);
  void summarise(size_t node);
  void search(size_t node, uint32_t first, uint32_t last, Point& best) const;

  std::span<const Item> items_;
  size_t leaves_;
  std::vector<Point> points_;
  std::vector<Node> tree_;
};

}  // namespace vkpool
