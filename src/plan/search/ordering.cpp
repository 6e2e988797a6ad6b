#include "plan/search/ordering.h"

#include <algorithm>
#include <utility>

namespace vkpool {
namespace {

class OrderingSearch {
 public:
  OrderingSearch(const Part& part, uint64_t capacity, uint64_t units, Effort& effort,
                 SeededRandom& random)
      : part_(part),
        capacity_(capacity),
        last_unit_(effort.units() + units),
        effort_(effort),
        random_(random),
        above_(part.items.size()) {}

  Answer run(Offsets& offsets) {
    for (uint32_t item = 0; item < part_.items.size(); ++item) {
      offsets_.push_back(part_.pins[item].value_or(0));
      if (offsets_.back() + part_.items[item].size > capacity_) return Answer::impossible;
      for (const Piece& piece : part_.pieces[item]) pieces_.push_back({item, piece});
      if (pieces_.size() > kMostOrderedPieces) return Answer::unknown;
    }
    for (const Owned& a : pieces_) {
      for (const Owned& b : pieces_) {
        if (a.item < b.item && a.piece.first < b.piece.last && b.piece.first < a.piece.last)
          rivals_.emplace_back(&a, &b);
      }
    }
    const Answer answer = solve(0);
    offsets = offsets_;
    return answer;
  }

 private:
  struct Owned {
    uint32_t item;
    Piece piece;
  };
  using Pair = std::pair<const Owned*, const Owned*>;

  uint64_t bottom(const Owned* owned) const { return offsets_[owned->item] + owned->piece.low; }
  uint64_t top(const Owned* owned) const { return offsets_[owned->item] + owned->piece.high; }
  bool spend(uint64_t units) { return effort_.spend(units) && effort_.units() <= last_unit_; }

  /// Raises the second piece above the first, and whatever must then rise too.
  Answer push_up(Pair start) {
    for (std::vector<Pair> work{start}; !work.empty();) {
      const auto [lower, upper] = work.back();
      work.pop_back();
      if (!spend(1)) return Answer::unknown;
      if (top(lower) <= bottom(upper)) continue;
      const Item& item = part_.items[upper->item];
      const uint64_t offset = round_up(top(lower) - upper->piece.low, item.alignment);
      if (part_.pins[upper->item] || offset + item.size > capacity_) return Answer::impossible;
      trail_.emplace_back(upper->item, std::exchange(offsets_[upper->item], offset));
      work.insert(work.end(), above_[upper->item].begin(), above_[upper->item].end());
    }
    return Answer::fits;
  }

  Answer solve(size_t depth) {
    constexpr size_t kMostDepth = 10'000;
    if (!spend(1 + rivals_.size() / 8) || depth > kMostDepth) return Answer::unknown;
    // Picks the worst collision, because a large collision fails soonest.
    Pair pair{};
    uint64_t worst = 0;
    for (const auto& [a, b] : rivals_) {
      const uint64_t low = std::max(bottom(a), bottom(b));
      const uint64_t high = std::min(top(a), top(b));
      if (high > low + worst) std::tie(pair, worst) = std::pair(Pair{a, b}, high - low);
    }
    if (worst == 0) return Answer::fits;
    if ((bottom(pair.first) > bottom(pair.second)) != (random_.below(8) == 0))
      std::swap(pair.first, pair.second);

    for (int turn = 0; turn < 2; ++turn, std::swap(pair.first, pair.second)) {
      const size_t mark = trail_.size();
      above_[pair.first->item].push_back(pair);
      Answer answer = push_up(pair);
      if (answer == Answer::fits) answer = solve(depth + 1);
      if (answer != Answer::impossible) return answer;
      above_[pair.first->item].pop_back();
      for (; trail_.size() > mark; trail_.pop_back())
        offsets_[trail_.back().first] = trail_.back().second;
    }
    return Answer::impossible;
  }

  const Part& part_;
  uint64_t capacity_;
  uint64_t last_unit_;
  Effort& effort_;
  SeededRandom& random_;
  std::vector<Owned> pieces_;
  std::vector<Pair> rivals_;
  /// For each item, the orderings in which one of its pieces is the lower.
  std::vector<std::vector<Pair>> above_;
  Offsets offsets_;
  std::vector<std::pair<uint32_t, uint64_t>> trail_;
};

}  // namespace

Answer search_orderings(const Part& part, uint64_t capacity, uint64_t units, Effort& effort,
                        SeededRandom& random, Offsets& offsets) {
  return OrderingSearch(part, capacity, units, effort, random).run(offsets);
}

}  // namespace vkpool
