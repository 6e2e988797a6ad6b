#include "plan/search/stacking.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/arithmetic.h"

namespace vkpool {
namespace {

/// A paced attempt holds back from five to all eight eighths of the slack above the bound.
constexpr uint64_t kFullPace = 8;
constexpr uint64_t kPaces = 4;
/// Each attempt keeps this much of the failure counts, so that recent failures steer most.
constexpr double kFailureDecay = 0.9;
/// A rebuild keeps from a fifth to four fifths of the plan.
constexpr double kLeastKept = 0.2;
constexpr double kKeptRange = 0.6;
/// Each branch costs this much effort, beside one unit for each of its items.
constexpr uint64_t kUnitsPerBranch = 4;
/// A failure that took no more branches than this is as quick to find again as to look up.
constexpr uint64_t kBranchesWorthRemembering = 3;
/// This keeps the tightness of a section without slack finite.
constexpr double kLeastSlack = 0.001;

bool overlap(const Item& a, const Item& b) { return a.first < b.last && b.first < a.last; }

bool are_twins(const Item& a, const Item& b) {
  return a.first == b.first && a.last == b.last && a.size == b.size && a.alignment == b.alignment;
}

/// The finalizer of SplitMix64. A library's hash may differ from run to run, and the search must
/// not.
uint64_t scramble(uint64_t value) {
  value = (value ^ value >> 30) * 0xBF58'476D'1CE4'E5B9;
  value = (value ^ value >> 27) * 0x94D0'49BB'1331'11EB;
  return value ^ value >> 31;
}

}  // namespace

StackingSearch::StackingSearch(const Part& part, Effort& effort, SeededRandom& random)
    : part_(part),
      effort_(effort),
      random_(random),
      ranks_(part.items.size()),
      failures_(part.sections()),
      stacked_(part.sections()) {
  for (const Item& item : part.items) {
    crowding_.push_back(
        fraction(*std::max_element(part.loads.begin() + item.first, part.loads.begin() + item.last),
                 part.bound));
  }
}

/// Draws the order in which items are tried. No one order solves every puzzle, and some puzzles are
/// harder when failures steer the search, so three attempts in ten use a fixed order instead.
void StackingSearch::choose_order() {
  constexpr uint64_t kDraws = 10;
  constexpr size_t kFixedOrders = 3;
  constexpr double kMostNoise = 0.5;
  // Crowding counts to the 16th power, so that only the most crowded moments stand out.
  constexpr int kCrowdingSquarings = 4;

  const uint64_t draw = random_.below(kDraws);
  steered_ = draw >= kFixedOrders;
  const bool by_area = random_.below(2) == 0;
  const bool by_crowding = random_.below(2) == 0;
  const double noise = random_.share() * kMostNoise;
  for (size_t index = 0; index < part_.items.size(); ++index) {
    const double duration = part_.items[index].duration;
    const double share = fraction(part_.items[index].size, part_.bound);
    const double area = duration * share;
    const double crowding = crowding_[index];
    if (steered_) {
      double weight = by_crowding ? crowding : 1;
      for (int squaring = 0; squaring < kCrowdingSquarings; ++squaring) weight *= weight;
      ranks_[index] = {(by_area ? area : duration + share) * weight *
                       (1 + noise * random_.share())};
    } else {
      const Rank longest_first{duration, area, crowding};
      const Rank crowded_then_largest{crowding, area, duration};
      const Rank crowded_then_longest{crowding, duration, area};
      ranks_[index] =
          std::array<Rank, kFixedOrders>{longest_first, crowded_then_largest, crowded_then_longest}
              .at(draw);
    }
  }
}

void StackingSearch::begin(uint64_t capacity, uint64_t units, uint64_t pace) {
  assert(capacity >= part_.bound);
  constexpr size_t kMostRemembered = 1'500'000;
  if (hopeless_.size() > kMostRemembered) hopeless_.clear();
  for (double& count : failures_) count *= kFailureDecay;
  choose_order();
  capacity_ = capacity;
  held_back_ = fraction(pace, kFullPace) * fraction(capacity - part_.bound, capacity);
  salt_ = pace == 0 ? 0 : scramble(capacity * kFullPace + pace);
  last_unit_ = effort_.units() + units;
  effort_.spend(part_.items.size());
  states_.clear();
  for (const Item& item : part_.items) states_.push_back({part_.rest(item, 0)});
  trail_.clear();
  pending_.resize(part_.items.size());
  std::iota(pending_.begin(), pending_.end(), 0);
}

Answer StackingSearch::attempt(uint64_t capacity, uint64_t units) {
  begin(capacity, units, 0);
  return solve_apart({0, pending_.size()});
}

bool StackingSearch::attempt_paced(uint64_t capacity, uint64_t units) {
  begin(capacity, units, kFullPace - random_.below(kPaces));
  return solve_apart({0, pending_.size()}) == Answer::fits;
}

bool StackingSearch::rebuild(const Offsets& plan, uint64_t capacity, uint64_t units) {
  begin(capacity, units, 0);
  const bool upside_down = random_.below(2) == 0;
  std::ranges::stable_sort(pending_, {}, [&](uint32_t index) {
    return upside_down ? ~(plan[index] + part_.items[index].size) : plan[index];
  });
  const auto kept = static_cast<size_t>((kLeastKept + kKeptRange * random_.share()) *
                                        static_cast<double>(plan.size()));
  std::ranges::fill(stacked_, 0);
  for (size_t at = 0; at < pending_.size(); ++at) {
    const Item& item = part_.items[pending_[at]];
    const auto under = std::span(stacked_).subspan(item.first, item.last - item.first);
    const uint64_t floor = states_[pending_[at]].floor = part_.rest(item, std::ranges::max(under));
    if (floor + item.size > capacity) return false;
    if (at < kept) std::ranges::fill(under, floor + item.size);
  }
  std::sort(pending_.begin() + static_cast<ptrdiff_t>(kept), pending_.end());
  return solve_apart({kept, pending_.size()}) == Answer::fits;
}

Offsets StackingSearch::offsets() const {
  Offsets offsets;
  offsets.reserve(states_.size());
  for (const State& state : states_) offsets.push_back(state.floor);
  return offsets;
}

void StackingSearch::change(uint32_t index, State state) {
  trail_.emplace_back(index, std::exchange(states_[index], state));
}

void StackingSearch::undo_to(size_t length) {
  for (; trail_.size() > length; trail_.pop_back())
    states_[trail_.back().first] = trail_.back().second;
}

Answer StackingSearch::solve_apart(Group group) {
  std::vector<std::pair<double, Group>> sides;
  for (size_t begin = group.begin, end = begin; begin < group.end; begin = end) {
    const uint32_t first = part_.items[pending_[begin]].first;
    uint32_t reach = first + 1;
    for (; end < group.end && part_.items[pending_[end]].first < reach; ++end)
      reach = std::max(reach, part_.items[pending_[end]].last);
    if (end - begin == group.end - group.begin) return solve(group);
    sides.emplace_back(*std::max_element(failures_.begin() + first, failures_.begin() + reach),
                       Group{begin, end});
  }
  // The side that is likeliest to fail goes first.
  std::ranges::stable_sort(sides, std::greater(), &std::pair<double, Group>::first);
  for (const auto& [failures, side] : sides) {
    if (const Answer answer = solve(side); answer != Answer::fits) return answer;
  }
  return Answer::fits;
}

uint64_t StackingSearch::fingerprint(Group group) const {
  uint64_t sum = salt_;
  for (size_t place = group.begin; place < group.end; ++place) {
    const State& state = states_[pending_[place]];
    sum += scramble((2 * state.floor + (state.ruled_out ? 1 : 0)) * kGoldenRatio + pending_[place] +
                    1);
  }
  return sum;
}

Answer StackingSearch::solve(Group group) {
  const uint64_t key = fingerprint(group);
  if (const auto known = hopeless_.find(key);
      known != hopeless_.end() && known->second >= capacity_)
    return Answer::impossible;
  const uint64_t before = effort_.units();
  const Answer answer = branch(group);
  if (answer == Answer::impossible &&
      effort_.units() - before >
          kBranchesWorthRemembering * (group.end - group.begin + kUnitsPerBranch))
    hopeless_[key] = capacity_;
  return answer;
}

Answer StackingSearch::branch(Group group) {
  for (;;) {
    if (!effort_.spend(group.end - group.begin + part_.obstacles.size() + kUnitsPerBranch) ||
        effort_.units() > last_unit_)
      return Answer::unknown;
    const std::optional<uint64_t> place = lowest_place(group);
    if (!place) return Answer::impossible;
    const uint32_t chosen = choose_item(group, *place);
    const size_t mark = trail_.size();
    if (const Answer answer = place_item(group, chosen); answer != Answer::impossible)
      return answer;
    undo_to(mark);
    for (size_t at = group.begin; at < group.end; ++at) {
      if (are_twins(part_.items[pending_[at]], part_.items[chosen]))
        change(pending_[at], {*place, true});
    }
  }
}

Answer StackingSearch::place_item(Group group, uint32_t index) {
  const Item& placed = part_.items[index];
  const uint64_t top = states_[index].floor + placed.size;
  const size_t begin = pending_.size();
  for (size_t at = group.begin; at < group.end; ++at) {
    const uint32_t other = pending_[at];
    if (other == index) continue;
    pending_.push_back(other);
    const Item& item = part_.items[other];
    if (overlap(item, placed) && top > states_[other].floor) change(other, {part_.rest(item, top)});
  }
  const Answer answer = solve_apart({begin, pending_.size()});
  pending_.resize(begin);
  return answer;
}

uint64_t StackingSearch::lowest_support(Group group, uint32_t index, uint64_t place) const {
  const Item& item = part_.items[index];
  uint64_t lowest = capacity_;
  for (size_t at = group.begin; at < group.end && part_.items[pending_[at]].first < item.last;
       ++at) {
    const uint32_t other = pending_[at];
    if (other != index && part_.items[other].last > item.first)
      lowest = std::min(lowest, std::max(states_[other].floor, place) + part_.items[other].size);
  }
  return part_.rest(item, lowest);
}

std::optional<uint64_t> StackingSearch::lowest_place(Group group) {
  uint64_t place = UINT64_MAX;
  uint64_t lowest_ruled_out_top = UINT64_MAX;
  for (size_t at = group.begin; at < group.end; ++at) {
    const State& state = states_[pending_[at]];
    if (state.ruled_out) {
      lowest_ruled_out_top =
          std::min(lowest_ruled_out_top, state.floor + part_.items[pending_[at]].size);
    } else {
      place = std::min(place, state.floor);
    }
  }
  // An item that would fit wholly under all the others could as well lie where it was ruled out.
  if (lowest_ruled_out_top <= place) return std::nullopt;

  by_floor_.clear();
  for (size_t at = group.begin; at < group.end; ++at) {
    const uint32_t index = pending_[at];
    const Item& item = part_.items[index];
    const uint64_t floor =
        states_[index].ruled_out ? lowest_support(group, index, place) : states_[index].floor;
    by_floor_.push_back({item.first, item.last, floor, floor + item.size});
  }
  for (const Piece& obstacle : part_.obstacles) {
    if (obstacle.high > place)
      by_floor_.push_back(
          {obstacle.first, obstacle.last, std::max(obstacle.low, place), obstacle.high});
  }
  return fits_above_floors() ? std::optional(place) : std::nullopt;
}

/// In each section, the items that cannot start below some height must fit above it.
bool StackingSearch::fits_above_floors() {
  std::ranges::fill(stacked_, 0);
  std::stable_sort(by_floor_.begin(), by_floor_.end(),
                   [](const auto& a, const auto& b) { return a.low > b.low; });
  uint64_t* const stacked = stacked_.data();
  for (const Piece item : by_floor_) {
    const uint64_t size = item.high - item.low;
    uint64_t room = capacity_ - std::min(item.low, capacity_);
    room -= static_cast<uint64_t>(held_back_ * static_cast<double>(room));
    // The top bit shows an excess, so that the loop has no branch.
    uint64_t excess = 0;
    for (size_t section = item.first; section < item.last; ++section)
      excess |= room - (stacked[section] += size);
    if (excess >> 63 == 0) continue;
    failures_[std::max_element(stacked + item.first, stacked + item.last) - stacked] += 1;
    return false;
  }
  return true;
}

uint32_t StackingSearch::tightest_section(Group group, uint64_t place) const {
  double best_tightness = -1;
  uint32_t tightest = 0;
  uint32_t section = 0;
  for (size_t at = group.begin; at < group.end; ++at) {
    if (!can_lie_at(pending_[at], place)) continue;
    const Item& item = part_.items[pending_[at]];
    for (section = std::max(section, item.first); section < item.last; ++section) {
      const double slack = fraction(capacity_ - place - stacked_[section], capacity_);
      const double tightness = (1 + (steered_ ? failures_[section] : 0)) / (slack + kLeastSlack);
      if (tightness > best_tightness)
        std::tie(best_tightness, tightest) = std::pair(tightness, section);
    }
  }
  return tightest;
}

uint32_t StackingSearch::choose_item(Group group, uint64_t place) const {
  const uint32_t section = tightest_section(group, place);
  uint32_t best = UINT32_MAX;
  for (size_t at = group.begin; at < group.end; ++at) {
    const uint32_t index = pending_[at];
    const Item& item = part_.items[index];
    if (!can_lie_at(index, place) || section < item.first || section >= item.last) continue;
    if (best == UINT32_MAX || ranks_[index] > ranks_[best]) best = index;
  }
  assert(best != UINT32_MAX);
  return best;
}

}  // namespace vkpool
