#include "plan/search/unplaced.h"

#include <algorithm>
#include <bit>

#include "core/arithmetic.h"

namespace vkpool {

Unplaced::Unplaced(std::span<const Item> items)
    : items_(items),
      leaves_(std::bit_ceil(divide_up(items.size(), kLeafSize))),
      tree_(2 * leaves_) {
  points_.reserve(items.size());
  for (const Item& item : items)
    points_.push_back({0, item.first, item.last, static_cast<uint32_t>(points_.size())});
  arrange(0, leaves_ * kLeafSize, std::ranges::is_sorted(items, {}, &Item::first));
}

void Unplaced::arrange(size_t begin, size_t width, bool is_sorted_by_first) {
  if (width <= kLeafSize || begin >= points_.size()) return;
  const auto points = std::span(points_).subspan(begin, std::min(width, points_.size() - begin));
  if (points.size() > width / 2) {
    const auto spread = [&](uint32_t Point::*side) {
      uint32_t low = UINT32_MAX;
      uint32_t high = 0;
      for (const Point& point : points) {
        low = std::min(low, point.*side);
        high = std::max(high, point.*side);
      }
      return high - low;
    };
    // Cutting by the start costs nothing at first, so it goes on until the cell is far from square.
    const bool by_last = spread(&Point::last) / 2 > spread(&Point::first);
    is_sorted_by_first = is_sorted_by_first && !by_last;
    if (!is_sorted_by_first)
      std::ranges::nth_element(points, points.begin() + static_cast<ptrdiff_t>(width / 2), {},
                               by_last ? &Point::last : &Point::first);
  }
  arrange(begin, width / 2, is_sorted_by_first);
  arrange(begin + width / 2, width / 2, is_sorted_by_first);
}

void Unplaced::refill(std::span<const uint32_t> rank_by_item) {
  for (Point& point : points_)
    point = {rank_by_item[point.item], items_[point.item].first, items_[point.item].last,
             point.item};
  for (size_t node = tree_.size() - 1; node > 0; --node) summarise(node);
}

void Unplaced::summarise(size_t node) {
  Node whole;
  const auto add = [&](const Node& part) {
    whole = {part.best.rank < whole.best.rank ? part.best : whole.best,
             std::max(whole.latest_first, part.latest_first),
             std::min(whole.earliest_last, part.earliest_last)};
  };
  if (node < leaves_) {
    whole = tree_[2 * node];
    add(tree_[2 * node + 1]);
  } else {
    const size_t begin = (node - leaves_) * kLeafSize;
    for (size_t place = begin; place < std::min(begin + kLeafSize, points_.size()); ++place) {
      const auto [rank, first, last, item] = points_[place];
      add({{rank, first, last, static_cast<uint32_t>(place)}, first, last});
    }
  }
  tree_[node] = whole;
}

void Unplaced::search(size_t node, uint32_t first, uint32_t last, Point& best) const {
  const auto may_improve = [&](const Node& each) {
    return each.latest_first >= first && each.earliest_last <= last && each.best.rank < best.rank;
  };
  const auto is_within = [&](const Point& point) {
    return point.first >= first && point.last <= last;
  };
  while (may_improve(tree_[node])) {
    if (is_within(tree_[node].best)) {
      best = tree_[node].best;
      return;
    }
    if (node >= leaves_) {
      const size_t begin = (node - leaves_) * kLeafSize;
      for (size_t place = begin; place < std::min(begin + kLeafSize, points_.size()); ++place) {
        const Point& point = points_[place];
        if (point.rank < best.rank && is_within(point))
          best = {point.rank, point.first, point.last, static_cast<uint32_t>(place)};
      }
      return;
    }
    const size_t better =
        2 * node + (tree_[2 * node + 1].best.rank < tree_[2 * node].best.rank ? 1 : 0);
    if (may_improve(tree_[better])) search(better, first, last, best);
    node = better ^ 1;
  }
}

std::optional<uint32_t> Unplaced::take_best_within(uint32_t first, uint32_t last) {
  Point best;
  search(1, first, last, best);
  if (best.rank == kNoRank) return std::nullopt;
  const uint32_t item = points_[best.item].item;
  points_[best.item] = {.item = item};
  // A node changes only if the item gave it one of its extremes.
  for (size_t node = leaves_ + best.item / kLeafSize; node > 0; node /= 2) {
    const Node& old = tree_[node];
    if (old.best.rank != best.rank && old.latest_first != best.first &&
        old.earliest_last != best.last)
      break;
    summarise(node);
  }
  return item;
}

}  // namespace vkpool
