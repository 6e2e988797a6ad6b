#include "plan/search/skyline.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/arithmetic.h"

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

  /// Walks downhill from the last change. A valley stays as it is until it is filled itself, so
  /// the order in which valleys are filled makes no difference, and the nearest is in the cache.
  Stretch nearest_valley() {
    for (;;) {
      const Stretch stretch{changed_, ends_[changed_], heights_[changed_]};
      if (stretch.first > 0 && heights_[starts_[stretch.first]] < stretch.height) {
        changed_ = starts_[stretch.first];
      } else if (stretch.last < ends_.size() && heights_[stretch.last] < stretch.height) {
        changed_ = stretch.last;
      } else {
        return stretch;
      }
    }
  }

  /// Raises some sections of a valley.
  void raise(const Stretch& whole, Stretch raised) {
    if (whole.first < raised.first) set({whole.first, raised.first, whole.height});
    if (raised.last < whole.last) set({raised.last, whole.last, whole.height});
    if (raised.first > 0 && heights_[starts_[raised.first]] == raised.height)
      raised.first = starts_[raised.first];
    if (raised.last < ends_.size() && heights_[raised.last] == raised.height)
      raised.last = ends_[raised.last];
    set(raised);
  }

  uint64_t lower_neighbour(const Stretch& stretch) const {
    return std::min(stretch.first > 0 ? heights_[starts_[stretch.first]] : UINT64_MAX,
                    stretch.last < ends_.size() ? heights_[stretch.last] : UINT64_MAX);
  }

 private:
  void set(const Stretch& stretch) {
    heights_[stretch.first] = stretch.height;
    ends_[stretch.first] = stretch.last;
    starts_[stretch.last] = stretch.first;
    changed_ = stretch.first;
  }

  // These are indexed by a stretch's first section, except `starts_`, which is indexed by its end.
  std::vector<uint64_t> heights_;
  std::vector<uint32_t> ends_;
  std::vector<uint32_t> starts_;
  uint32_t changed_ = 0;
};

}  // namespace

Skyline::Skyline(const Part& part)
    : part_(part), unplaced_(part.items), weights_(part.sections(), 1.0) {}

void Skyline::favour_full_sections() {
  // A section with 90% of the peak load gets a thirtieth of the peak's weight.
  constexpr int kSquarings = 5;
  constexpr double kLeastWeight = 1e-4;
  for (size_t section = 0; section < weights_.size(); ++section) {
    double weight = fraction(part_.loads[section], part_.bound);
    for (int turn = 0; turn < kSquarings; ++turn) weight *= weight;
    weights_[section] = weight + kLeastWeight;
  }
  const double mean =
      std::accumulate(weights_.begin(), weights_.end(), 0.0) / static_cast<double>(weights_.size());
  for (double& weight : weights_) weight /= mean;
}

void Skyline::rank_items() {
  std::vector<double> before(weights_.size() + 1);
  std::partial_sum(weights_.begin(), weights_.end(), before.begin() + 1);
  std::vector<std::tuple<double, uint64_t, uint32_t>> order;
  order.reserve(part_.items.size());
  for (const Item& item : part_.items)
    order.emplace_back(before[item.first] - before[item.last], ~item.size, order.size());
  std::ranges::sort(order);
  std::vector<uint32_t> ranks(order.size());
  for (uint32_t rank = 0; rank < order.size(); ++rank) ranks[std::get<2>(order[rank])] = rank;
  unplaced_.refill(ranks);
}

std::optional<Offsets> Skyline::pass(Effort& effort, Purpose purpose) {
  constexpr uint64_t kUnitsPerItem = 25;
  // Building the tree and ranking the items of a large part each take a noticeable time.
  constexpr size_t kMostItemsUnasked = 100'000;
  const auto may_go_on = [&] {
    if (part_.items.size() > kMostItemsUnasked) effort.ask_now();
    return effort.allows(purpose);
  };
  if (!may_go_on()) return std::nullopt;
  rank_items();
  if (!may_go_on()) return std::nullopt;
  Offsets offsets(part_.items.size());
  Outline outline(part_.sections());
  for (size_t placed = 0; placed < offsets.size();) {
    const Outline::Stretch valley = outline.nearest_valley();
    const auto obstacle = std::ranges::find_if(part_.obstacles, [&](const Piece& piece) {
      return piece.low <= valley.height && valley.height < piece.high &&
             piece.first < valley.last && valley.first < piece.last;
    });
    if (!effort.spend(part_.obstacles.size() / 16, purpose)) return std::nullopt;
    if (obstacle != part_.obstacles.end()) {
      outline.raise(valley, {std::max(valley.first, obstacle->first),
                             std::min(valley.last, obstacle->last), obstacle->high});
      continue;
    }
    const std::optional<uint32_t> index = unplaced_.take_best_within(valley.first, valley.last);
    if (!index) {
      outline.raise(valley, {valley.first, valley.last, outline.lower_neighbour(valley)});
      continue;
    }
    if (!effort.spend(kUnitsPerItem, purpose)) return std::nullopt;
    const Item& item = part_.items[*index];
    offsets[*index] = part_.rest(item, valley.height);
    outline.raise(valley, {item.first, item.last, offsets[*index] + item.size});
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
