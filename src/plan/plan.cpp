#include "plan/plan.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <stdexcept>

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/slots.h"
#include "core/stopwatch.h"
#include "core/units.h"
#include "plan/check.h"
#include "plan/search/pack.h"

namespace vkpool {
namespace {

using Members = std::vector<uint32_t>;

void require_plannable(const std::vector<Buffer>& buffers) {
  uint64_t total = 0;
  uint64_t highest_pin = 0;
  for (const Buffer& buffer : buffers) {
    total += buffer.size + buffer.alignment;
    highest_pin = std::max(highest_pin, buffer.offset.value_or(0));
    if (total + highest_pin >= 4 * kMaxSize)
      fail("the sizes add up to more than the limit of 2^62 bytes");
  }
}

std::map<uint32_t, Members> group_by_arena(const std::vector<Buffer>& buffers) {
  std::map<uint32_t, Members> groups;
  for (uint32_t index = 0; index < buffers.size(); ++index)
    groups[buffers[index].arena].push_back(index);
  return groups;
}

/// Calls `use` with the member buffers in one contiguous list.
template <typename Use>
auto with_members(const std::vector<Buffer>& buffers, const Members& members, Use use) {
  if (members.size() == buffers.size()) return use(buffers);
  std::vector<Buffer> copies;
  copies.reserve(members.size());
  for (const uint32_t index : members) copies.push_back(buffers[index]);
  return use(copies);
}

/// The plan of buffers that may share arenas.
struct GroupPlan {
  Offsets offsets;
  /// For each member, the index of its arena in `sizes`.
  Members arenas;
  std::vector<uint64_t> sizes;
  uint64_t bound = 0;

  uint64_t size() const { return std::accumulate(sizes.begin(), sizes.end(), uint64_t{0}); }
};

GroupPlan cut_into_pages(std::span<const Buffer> buffers, const Offsets& offsets, uint64_t stride) {
  GroupPlan plan;
  for (size_t index = 0; index < buffers.size(); ++index) {
    uint64_t& size = grow_to(plan.sizes, plan.arenas.emplace_back(offsets[index] / stride));
    size = std::max(size, plan.offsets.emplace_back(offsets[index] % stride) + buffers[index].size);
  }
  return plan;
}

class Planner {
 public:
  Planner(std::vector<Buffer> buffers, const PlanOptions& options)
      : options_(options), plan_{std::move(buffers)} {
    for (auto& [number, members] : group_by_arena(plan_.buffers)) {
      grow_to(plan_.arenas, number).group = number;
      const auto oversize = std::stable_partition(
          members.begin(), members.end(),
          [&](uint32_t index) { return plan_.buffers[index].size <= options.largest_arena; });
      for (auto index = oversize; index != members.end(); ++index)
        groups_.push_back({number, {*index}});
      members.erase(oversize, members.end());
      groups_.push_back({number, std::move(members)});
    }
    // Small groups go first, so that the time and capacity they leave go to the largest.
    std::ranges::stable_sort(groups_, {}, [](const Group& group) { return group.members.size(); });
  }

  Plan run() && {
    if (!options_.capacity || groups_.size() == 1 || !first_plans_fit()) plan_groups(1);
    for (const Group& group : groups_) adopt(group);
    return std::move(plan_);
  }

 private:
  struct Group {
    uint32_t number = 0;
    Members members;
    GroupPlan plan;
  };

  /// What follows a search takes as long as this many of its set-ups, which sort the same buffers.
  static constexpr double kSetUpsToCheck = 1.5;
  static constexpr double kSetUpsToWrite = 2;
  static constexpr double kSetUpsToPlanRoughly = 1;

  bool has_time_for_first_plan() const {
    return watch_.seconds() + (kSetUpsToCheck + kSetUpsToPlanRoughly) * set_up_seconds_ <
           options_.seconds_for_first_plan.value_or(INFINITY);
  }

  double share_used(uint64_t steps = 0) const {
    const double set_ups = kSetUpsToCheck + (options_.will_be_written ? kSetUpsToWrite : 0);
    const double of_time =
        options_.seconds ? (watch_.seconds() + set_ups * set_up_seconds_) / *options_.seconds : 0;
    return std::max(of_time,
                    options_.steps ? fraction(plan_.steps + steps + 1, *options_.steps + 1) : 0);
  }

  /// The share of the time and the steps at which one of `turns` equal turns ends, if the last ends
  /// at `end`.
  double end_of_turn(double end, size_t turns) const {
    return std::min(end, share_used() + (end - share_used()) / static_cast<double>(turns));
  }

  bool first_plans_fit() {
    const bool fit = plan_groups(0) <= options_.capacity;
    plan_.was_stopped = false;
    return fit;
  }

  uint64_t plan_groups(double end) {
    uint64_t total = 0;
    for (size_t done = 0; done < groups_.size(); ++done) {
      Group& group = groups_[done];
      std::optional<uint64_t> capacity;
      if (options_.capacity && done + 1 == groups_.size())
        capacity = *options_.capacity - std::min(*options_.capacity, total);
      group.plan = with_members(plan_.buffers, group.members, [&](std::span<const Buffer> buffers) {
        return plan_group(buffers, capacity, end_of_turn(end, groups_.size() - done));
      });
      total += group.plan.size();
    }
    return total;
  }

  Packing pack_until(double end, std::span<const Buffer> buffers, std::optional<uint64_t> capacity,
                     Paging paging = {}) {
    PlanProgress progress;
    std::optional<Stopwatch> setting_up(std::in_place);
    Effort effort([&](uint64_t steps) {
      if (setting_up) set_up_seconds_ = std::max(set_up_seconds_, setting_up->seconds());
      setting_up.reset();
      progress.share = share_used(steps);
      if (!options_.go_on(progress) || !has_time_for_first_plan()) return Purpose::any_plan;
      return progress.share < end ? Purpose::better_plan : Purpose::good_first_plan;
    });
    const auto note = [&](uint64_t height, uint64_t bound) {
      std::tie(progress.size, progress.bound) = std::pair(height, bound);
      return paging.stride != 0 || bound <= options_.largest_arena;
    };
    Packing packing = pack(buffers, capacity, effort, note, paging);
    plan_.steps += effort.units() / Effort::kUnitsPerStep;
    plan_.was_stopped |= effort.stopped() &&
                         packing.height > std::max(packing.bound, capacity.value_or(0)) &&
                         packing.bound <= capacity.value_or(kUnlimited);
    return packing;
  }

  GroupPlan plan_group(std::span<const Buffer> buffers, std::optional<uint64_t> capacity,
                       double end) {
    const uint64_t largest = options_.largest_arena;
    const Packing whole =
        pack_until(end, buffers, capacity ? std::min(*capacity, largest) : capacity);
    if (whole.height > largest && buffers.size() > 1) return split(buffers, capacity, end);
    GroupPlan plan = cut_into_pages(buffers, whole.offsets, kUnlimited);
    plan.bound = whole.bound;
    return plan;
  }

  /// Tries arenas of several sizes, from the largest allowed down to an even split.
  GroupPlan split(std::span<const Buffer> buffers, std::optional<uint64_t> capacity, double end) {
    constexpr uint64_t kSizesTried = 5;
    const uint64_t largest = options_.largest_arena;
    const uint64_t alignment = std::ranges::max_element(buffers, {}, &Buffer::alignment)->alignment;
    // A new arena's start is aligned at no cost, so only the live bytes give a bound.
    std::vector<Buffer> unaligned(buffers.begin(), buffers.end());
    for (Buffer& buffer : unaligned) buffer.alignment = 1;
    const uint64_t bound = plain_bound(unaligned);
    const uint64_t smallest = std::max(std::ranges::max_element(buffers, {}, &Buffer::size)->size,
                                       divide_up(bound, divide_up(bound, largest)));
    GroupPlan best;
    for (uint64_t left = smallest == largest ? 1 : kSizesTried; left > 0; --left) {
      const uint64_t stride =
          align_up(smallest + (largest - smallest) / (kSizesTried - 1) * (left - 1), alignment);
      const Packing packing = pack_until(end_of_turn(end, left), buffers, capacity,
                                         {stride, std::min(stride, largest)});
      GroupPlan plan = cut_into_pages(buffers, packing.offsets, stride);
      if (best.sizes.empty() || plan.size() < best.size()) best = std::move(plan);
      if (best.size() <= capacity.value_or(bound) || bound > capacity.value_or(bound)) break;
    }
    best.bound = bound;
    return best;
  }

  /// The first arena of a group keeps its number, and further ones go last.
  void adopt(const Group& group) {
    Members numbers;
    for (const uint64_t size : group.plan.sizes) {
      const bool is_first = plan_.arenas[group.number].size == 0;
      numbers.push_back(is_first ? group.number : static_cast<uint32_t>(plan_.arenas.size()));
      grow_to(plan_.arenas, numbers.back()) = {size, group.number};
    }
    for (size_t place = 0; place < group.members.size(); ++place) {
      Buffer& buffer = plan_.buffers[group.members[place]];
      if (buffer.offset && buffer.offset != group.plan.offsets[place])
        throw std::logic_error("the planner moved a pin; please report this");
      buffer.offset = group.plan.offsets[place];
      buffer.arena = numbers[group.plan.arenas[place]];
    }
    plan_.bound += group.plan.bound;
  }

  const PlanOptions& options_;
  Stopwatch watch_;
  double set_up_seconds_ = 0;
  Plan plan_;
  std::vector<Group> groups_;
};

}  // namespace

size_t Plan::used_arenas() const {
  return std::ranges::count_if(arenas, [](const Arena& arena) { return arena.size > 0; });
}

uint64_t Plan::size() const {
  uint64_t total = 0;
  for (const Arena& arena : arenas) total += arena.size;
  return total;
}

Plan make_plan(std::vector<Buffer> buffers, const PlanOptions& options) {
  require_plannable(buffers);
  if (const auto fault = find_illegal_offset(buffers))
    fail("no plan can keep its pinned offsets: {}", *fault);
  Plan plan = Planner(std::move(buffers), options).run();
  if (const auto fault = find_illegal_offset(plan.buffers))
    throw std::logic_error("the planner made an illegal plan; please report this: " + *fault);
  if (plan.bound > plan.size())
    throw std::logic_error("the planner's bound is above its plan; please report this");
  return plan;
}

uint64_t bound_without_search(std::vector<Buffer> buffers) {
  require_plannable(buffers);
  for (Buffer& buffer : buffers) buffer.offset.reset();
  uint64_t bound = 0;
  for (const auto& [arena, members] : group_by_arena(buffers))
    bound += with_members(buffers, members, plain_bound);
  return bound;
}

uint64_t greedy_size(std::vector<Buffer> buffers) {
  for (Buffer& buffer : buffers) buffer.offset.reset();
  uint64_t size = 0;
  for (const auto& [arena, members] : group_by_arena(buffers))
    size += with_members(buffers, members, pack_greedily).height;
  return size;
}

Plan adopt_plan(std::vector<Buffer> buffers) {
  Plan plan{.bound = bound_without_search(buffers)};
  for (const Buffer& buffer : buffers) {
    if (!buffer.offset)
      fail("{} has no offset, so this is no plan; without --check it gets one",
           describe_buffer(buffer));
    Plan::Arena& arena = grow_to(plan.arenas, buffer.arena);
    arena = {std::max(arena.size, *buffer.offset + buffer.size), buffer.arena};
  }
  plan.buffers = std::move(buffers);
  return plan;
}

}  // namespace vkpool
