#include "plan/search/skyline.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <queue>
#include <tuple>
#include <utility>

namespace vkpool {
namespace {

/// The top of what is placed, as flat stretches of sections. Neighbours differ in height.
class Outline {
 public:
  struct Stretch {
    uint32_t first = 0;
    uint32_t last = 0;
    uint64_t height = 0;
  };

  explicit Outline(uint32_t sections) : heights_(sections), ends_(sections), starts_(sections + 1) {
    set({0, sections, 0});
  }

  Stretch take_lowest() {
    for (;; queue_.pop()) {
      const auto [height, first, last] = queue_.top();
      if (ends_[first] != last || heights_[first] != height) continue;
      queue_.pop();
      return {first, last, height};
    }
  }

  /// Raises some sections of a stretch that was taken.
  void raise(const Stretch& whole, Stretch raised) {
    if (whole.first < raised.first) set({whole.first, raised.first, whole.height});
    if (raised.last < whole.last) set({raised.last, whole.last, whole.height});
    if (raised.first > 0 && heights_[starts_[raised.first]] == raised.height) {
      ends_[raised.first] = 0;
      raised.first = starts_[raised.first];
    }
    if (raised.last < ends_.size() && heights_[raised.last] == raised.height)
      raised.last = std::exchange(ends_[raised.last], 0);
    set(raised);
  }

  uint64_t lower_neighbour(const Stretch& stretch) const {
    return std::min(stretch.first > 0 ? heights_[starts_[stretch.first]] : UINT64_MAX,
                    stretch.last < ends_.size() ? heights_[stretch.last] : UINT64_MAX);
  }

 private:
  using Entry = std::tuple<uint64_t, uint32_t, uint32_t>;

  void set(const Stretch& stretch) {
    heights_[stretch.first] = stretch.height;
    ends_[stretch.first] = stretch.last;
    starts_[stretch.last] = stretch.first;
    queue_.emplace(stretch.height, stretch.first, stretch.last);
  }

  // These are indexed by a stretch's first section, except `starts_`, which is indexed by its end.
  std::vector<uint64_t> heights_;
  std::vector<uint32_t> ends_;
  std::vector<uint32_t> starts_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
};

}  // namespace

Skyline::Skyline(const Part& part)
    : part_(part),
      leaves_(std::bit_ceil(part.items.size())),
      tree_(2 * leaves_),
      first_item_(part.sections() + 1),
      weights_(part.sections(), 1.0) {
  for (const Item& item : part.items) ++first_item_[item.first + 1];
  std::partial_sum(first_item_.begin(), first_item_.end(), first_item_.begin());
}

void Skyline::update(size_t node) {
  const Node& left = tree_[2 * node];
  const Node& right = tree_[2 * node + 1];
  const Node& best = left.best_rank < right.best_rank ? left : right;
  tree_[node] = {best.best_rank, best.best_end, std::min(left.earliest_end, right.earliest_end)};
}

void Skyline::rank_items() {
  std::vector<double> before(weights_.size() + 1);
  std::partial_sum(weights_.begin(), weights_.end(), before.begin() + 1);
  std::vector<std::tuple<double, uint64_t, uint32_t>> order;
  order.reserve(part_.items.size());
  for (const Item& item : part_.items)
    order.emplace_back(before[item.first] - before[item.last], ~item.size, order.size());
  std::ranges::sort(order);
  item_by_rank_.resize(order.size());
  for (uint32_t rank = 0; rank < order.size(); ++rank) {
    const uint32_t item = item_by_rank_[rank] = std::get<2>(order[rank]);
    tree_[leaves_ + item] = {rank, part_.items[item].last, part_.items[item].last};
  }
  for (size_t node = leaves_ - 1; node > 0; --node) update(node);
}

uint32_t Skyline::best_within(uint32_t first, uint32_t last) const {
  uint32_t best = UINT32_MAX;
  std::array<uint32_t, 128> pending;
  size_t count = 0;
  const auto consider = [&](size_t node) {
    if (tree_[node].earliest_end <= last && tree_[node].best_rank < best)
      pending[count++] = static_cast<uint32_t>(node);
  };
  for (size_t left = leaves_ + first_item_[first], right = leaves_ + first_item_[last];
       left < right; left /= 2, right /= 2) {
    if (left % 2 == 1) consider(left++);
    if (right % 2 == 1) consider(--right);
  }
  // Items that start early are the likeliest to be long and still end in time.
  std::sort(pending.begin(), pending.begin() + count, [&](uint32_t a, uint32_t b) {
    return a << std::countl_zero(a) > b << std::countl_zero(b);
  });
  while (count > 0) {
    const size_t node = pending[--count];
    const uint32_t rank = tree_[node].best_rank;
    if (rank >= best) continue;
    if (tree_[node].best_end <= last) {
      best = rank;
    } else {
      consider(2 * node + 1);
      consider(2 * node);
    }
  }
  return best;
}

std::optional<Offsets> Skyline::pass(Effort& effort, bool must_finish) {
  constexpr uint64_t kUnitsPerItem = 25;
  rank_items();
  Offsets offsets(part_.items.size());
  Outline outline(part_.sections());
  for (size_t placed = 0; placed < offsets.size();) {
    const Outline::Stretch lowest = outline.take_lowest();
    const auto obstacle = std::ranges::find_if(part_.obstacles, [&](const Piece& piece) {
      return piece.low <= lowest.height && lowest.height < piece.high &&
             piece.first < lowest.last && lowest.first < piece.last;
    });
    effort.spend(part_.obstacles.size() / 16);
    if (obstacle != part_.obstacles.end()) {
      outline.raise(lowest, {std::max(lowest.first, obstacle->first),
                             std::min(lowest.last, obstacle->last), obstacle->high});
      continue;
    }
    const uint32_t rank = best_within(lowest.first, lowest.last);
    if (rank == UINT32_MAX) {
      outline.raise(lowest, {lowest.first, lowest.last, outline.lower_neighbour(lowest)});
      continue;
    }
    if (!effort.spend(kUnitsPerItem) && !must_finish) return std::nullopt;
    const uint32_t index = item_by_rank_[rank];
    const Item& item = part_.items[index];
    offsets[index] = part_.rest(item, lowest.height);
    outline.raise(lowest, {item.first, item.last, offsets[index] + item.size});
    tree_[leaves_ + index] = {};
    for (size_t node = (leaves_ + index) / 2; node > 0; node /= 2) update(node);
    ++placed;
  }
  return offsets;
}

void Skyline::learn(const Offsets& offsets, uint64_t goal, SeededRandom& random) {
  const uint64_t height = part_.height_of(offsets);
  if (height <= goal) return;
  passes_without_gain_ = height < best_height_ ? 0 : passes_without_gain_ + 1;
  best_height_ = std::min(best_height_, height);
  if (passes_without_gain_ > patience_) {
    std::ranges::fill(weights_, 1.0);
    best_height_ = UINT64_MAX;
    ++patience_;
  }

  const uint64_t threshold = goal + random.below(height - goal);
  std::vector<int> too_high(weights_.size() + 1);
  for (size_t index = 0; index < offsets.size(); ++index) {
    const Item& item = part_.items[index];
    if (offsets[index] + item.size <= threshold) continue;
    ++too_high[item.first];
    --too_high[item.last];
  }
  std::partial_sum(too_high.begin(), too_high.end(), too_high.begin());
  constexpr double kExtra = 0.3;
  const auto count =
      static_cast<double>(std::ranges::count_if(too_high, [](int items) { return items > 0; }));
  const double extra = kExtra * static_cast<double>(weights_.size()) / count;
  for (size_t section = 0; section < weights_.size(); ++section)
    weights_[section] = (weights_[section] + (too_high[section] > 0 ? extra : 0)) / (1 + kExtra);
}

}  // namespace vkpool
