#include "plan/search/part_solver.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "plan/search/first_fit.h"
#include "plan/search/ordering.h"
#include "plan/search/sweep_fit.h"

namespace vkpool {
namespace {

/// 1, 1, 2, 1, 1, 2, 4, …: restarts of these lengths are never far from the best fixed length.
uint64_t luby(uint64_t number) {
  while (!std::has_single_bit(number + 1)) number -= std::bit_floor(number) - 1;
  return (number + 1) / 2;
}

}  // namespace

PartSolver::PartSolver(std::span<const Buffer> buffers, const Part& part, Effort& effort,
                       SeededRandom& random)
    : part_(part), effort_(effort), random_(random), bound_(part.bound), core_(buffers, part) {
  const uint64_t before = effort.units();
  for (const Item& item : part.items) {
    grain_ = std::gcd(grain_, part.is_plain()
                                  ? std::gcd(item.size, item.alignment == 1 ? 0 : item.alignment)
                                  : 1);
  }
  for (const Piece& obstacle : part.obstacles) grain_ = std::gcd(grain_, obstacle.high);
  grain_ = std::gcd(grain_, part.paging.stride);
  if (part.is_plain()) {
    if (effort.allows(Purpose::good_first_plan))
      keep(Skyline(part).pass(effort, Purpose::good_first_plan));
    if (offsets_.empty()) keep(sweep_fit(part));
  } else {
    solid_part_ = make_solid(part);
    if (!solid_part_.items.empty())
      solid_ = std::make_unique<PartSolver>(buffers, solid_part_, effort, random);
    keep_solid();
  }
  units_[kConstruct] = effort.units() - before;
}

uint64_t PartSolver::share_of(Method method) const {
  const size_t count = part_.items.size();
  // Construction solves nearly every real model in a few passes, but hardly any synthetic puzzle.
  const bool large = count > 600;
  const uint64_t passes = turns_[kConstruct];
  if (method == kSolid) return solid_ && solid_->height() > solid_->bound() ? 200 : 0;
  if (method == kConstruct) return large ? 20 : 1;
  if (method == kCore)
    return large && part_.is_plain() && passes >= (count > kMostItemsToLearn ? 1 : 3) ? 60 : 0;
  if (passes < 40 || count > (part_.is_plain() ? StackingSearch::kMostItems : kMostOrderedPieces))
    return 0;
  // A tighter capacity is often the easier one, because it rules more out. Once the goal has
  // resisted for long, most of the work goes to beating the best plan.
  const bool resisted = units_[kAtGoal] > 25'000 * Effort::kUnitsPerStep;
  return (method == kAtGoal) == resisted ? 4 : 25;
}

void PartSolver::improve(uint64_t goal) {
  Method next = kConstruct;
  for (const Method method : {kSolid, kCore, kAtGoal, kBelowBest}) {
    if (units_[method] * share_of(next) < units_[next] * share_of(method)) next = method;
  }
  const uint64_t before = effort_.units();
  const uint64_t count = part_.items.size();
  const uint64_t length = luby(++turns_[next]) * count * (count + 50);
  if (next == kConstruct) construct(goal);
  if (next == kSolid) improve_solid(goal);
  if (next == kAtGoal) search_at_goal(goal, length * 7 / 10);
  if (next == kBelowBest) search_below_best(goal, 2 * length);
  if (next == kCore) {
    core_.repair(offsets_, goal, bound_, effort_);
    height_ = part_.height_of(offsets_);
  }
  units_[next] += effort_.units() - before;
}

void PartSolver::keep(std::optional<Offsets> offsets) {
  if (!offsets || part_.height_of(*offsets) >= height_) return;
  height_ = part_.height_of(*offsets);
  offsets_ = std::move(*offsets);
}

void PartSolver::improve_solid(uint64_t goal) {
  solid_->improve(std::clamp(goal, solid_->bound(), solid_->height() - 1));
  keep_solid();
}

void PartSolver::keep_solid() {
  Offsets offsets;
  size_t next = 0;
  for (const std::optional<uint64_t>& pin : part_.pins)
    offsets.push_back(pin ? *pin : solid_->offsets()[next++]);
  keep(std::move(offsets));
  // What is proven of the stand-in holds only if it leaves nothing out.
  const auto is_whole = [&](size_t index) {
    const std::vector<Piece>& pieces = part_.pieces[index];
    return part_.pins[index] ||
           (pieces.size() == 1 && pieces[0].high - pieces[0].low == part_.items[index].size);
  };
  size_t whole = 0;
  while (whole < part_.items.size() && is_whole(whole)) ++whole;
  if (solid_ && whole == part_.items.size() &&
      solid_part_.items.size() + solid_part_.pinned_buffers.size() == whole)
    bound_ = std::max(bound_, solid_->bound());
}

void PartSolver::construct(uint64_t goal) {
  if (!part_.is_plain())
    return keep(first_fit(
        part_, turns_[kConstruct] == 1 ? largest_first(part_) : shaken_order(goal), effort_));
  if (!skyline_ && part_.items.size() > kMostItemsToLearn) {
    skyline_.emplace(part_).favour_full_sections();
  } else if (!skyline_) {
    skyline_.emplace(part_).learn(offsets_, goal, random_);
  }
  std::optional<Offsets> offsets = skyline_->pass(effort_, Purpose::better_plan);
  if (offsets) skyline_->learn(*offsets, goal, random_);
  keep(std::move(offsets));
}

/// Returns the best plan's items from the bottom up, with those above the goal moved earlier. Now
/// and then it returns a fresh order by size and length instead.
std::vector<uint32_t> PartSolver::shaken_order(uint64_t goal) {
  const bool fresh = random_.below(3) == 0;
  const double length_weight = random_.share();
  std::vector<std::pair<double, uint32_t>> keys;
  for (uint32_t index = 0; index < part_.items.size(); ++index) {
    const Item& item = part_.items[index];
    const bool moves = offsets_[index] + item.size > goal || random_.below(30) == 0;
    const double bulk = static_cast<double>(item.size) *
                        (1 + length_weight * (item.last - item.first)) * (1 + random_.share() / 4);
    keys.emplace_back(
        fresh ? -bulk : static_cast<double>(offsets_[index]) * (moves ? random_.share() : 1),
        index);
  }
  std::ranges::sort(keys);
  std::vector<uint32_t> order;
  order.reserve(keys.size());
  for (const auto& [key, index] : keys) order.push_back(index);
  return order;
}

StackingSearch& PartSolver::stacking() {
  return stacking_ ? *stacking_ : stacking_.emplace(part_, effort_, random_);
}

void PartSolver::search_at_goal(uint64_t goal, uint64_t units) {
  if (!part_.is_plain() || goal == bound_ || random_.below(2) == 0)
    return search_completely(goal, units);
  if (stacking().attempt_paced(goal, units)) keep(stacking().offsets());
}

void PartSolver::search_below_best(uint64_t goal, uint64_t units) {
  const auto below_best = [&](uint64_t most_grains) {
    const uint64_t grains =
        1 + random_.below(std::min(most_grains, (height_ - goal - 1) / grain_ + 1));
    return std::max(goal, height_ - grains * grain_);
  };
  const uint64_t stride = (height_ - goal) / grain_ / 8 + 1;
  const uint64_t choice = random_.below(10);
  // Only a failure just below the best plan proves that plan optimal.
  if (choice == 0) return search_completely(below_best(1), units);
  if (!part_.is_plain()) return search_completely(below_best(choice < 5 ? 1 : 4 * stride), units);
  if (choice > 3) {
    if (stacking().attempt_paced(below_best(stride), units)) keep(stacking().offsets());
    return;
  }
  const uint64_t last_unit = effort_.units() + units;
  while (effort_.units() < last_unit && height_ > goal && !effort_.stopped()) {
    if (stacking().rebuild(offsets_, below_best(stride), offsets_.size() * offsets_.size() / 2))
      keep(stacking().offsets());
  }
}

void PartSolver::search_completely(uint64_t capacity, uint64_t units) {
  Answer answer = Answer::unknown;
  Offsets offsets;
  if (part_.is_plain()) {
    answer = stacking().attempt(capacity, units);
    if (answer == Answer::fits) offsets = stacking().offsets();
  } else {
    effort_.spend(part_.items.size() * part_.items.size());
    answer = search_orderings(part_, capacity, units, effort_, random_, offsets);
  }
  if (answer == Answer::fits) keep(std::move(offsets));
  if (answer == Answer::impossible) bound_ = std::max(bound_, round_up(capacity + 1, grain_));
}

}  // namespace vkpool
