#include "plan/plan.h"

#include <algorithm>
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

/// Calls `use` with these buffers side by side.
template <typename Use>
auto with_members(const std::vector<Buffer>& buffers, const Members& members, Use use) {
  if (members.size() == buffers.size()) return use(buffers);
  std::vector<Buffer> copies;
  copies.reserve(members.size());
  for (const uint32_t index : members) copies.push_back(buffers[index]);
  return use(copies);
}

class Planner {
 public:
  Planner(std::vector<Buffer> buffers, const PlanOptions& options)
      : options_(options), plan_{std::move(buffers)} {}

  Plan run() && {
    const auto by_arena = group_by_arena(plan_.buffers);
    std::vector<std::pair<uint32_t, Members>> groups(by_arena.begin(), by_arena.end());
    // Small ones first: what they leave of the time and the capacity goes to the largest.
    std::ranges::stable_sort(groups, {}, [](const auto& group) { return group.second.size(); });
    for (size_t done = 0; done < groups.size(); ++done)
      plan_group(groups[done].first, groups[done].second, groups.size() - done);
    sort_arenas();
    return std::move(plan_);
  }

 private:
  double share_used(uint64_t steps) const {
    const double of_time = options_.seconds ? watch_.seconds() / *options_.seconds : 0;
    return std::max(of_time,
                    options_.steps ? fraction(plan_.steps + steps + 1, *options_.steps + 1) : 0);
  }

  /// With one of `turns` equal shares of what is left of the time and the steps.
  Packing pack_members(const Members& members, std::optional<uint64_t> capacity, uint64_t turns) {
    const double last_share = share_used(0) + (1 - share_used(0)) / static_cast<double>(turns);
    PlanProgress progress;
    Effort effort([&](uint64_t steps) {
      progress.share = share_used(steps);
      return options_.go_on(progress) && progress.share < last_share;
    });
    Packing packing = with_members(plan_.buffers, members, [&](std::span<const Buffer> buffers) {
      return pack(buffers, capacity, effort, [&](uint64_t height, uint64_t bound) {
        std::tie(progress.size, progress.bound) = std::pair(height, bound);
        return bound <= options_.largest_arena;
      });
    });
    plan_.steps += effort.units() / Effort::kUnitsPerStep;
    plan_.was_stopped |= effort.stopped() &&
                         packing.height > std::max(packing.bound, capacity.value_or(0)) &&
                         packing.bound <= capacity.value_or(kUnlimited);
    return packing;
  }

  /// What reaches above the largest arena is planned again, in the next.
  void plan_group(uint32_t group, Members members, uint64_t groups_left) {
    constexpr size_t kMostArenas = 4096;
    for (size_t count = 0; !members.empty(); ++count) {
      if (count == kMostArenas)
        fail("it needs more than the limit of {} arenas of {}", format_count(kMostArenas),
             format_exact_size(options_.largest_arena));
      std::optional<uint64_t> capacity;
      if (options_.capacity && groups_left == 1)
        capacity = std::min(*options_.capacity - std::min(*options_.capacity, plan_.size()),
                            options_.largest_arena);
      const Packing packing = pack_members(members, capacity, groups_left);
      if (count == 0) plan_.bound += packing.bound;

      Members rest;
      Plan::Arena arena{0, group};
      for (size_t place = 0; place < members.size(); ++place) {
        Buffer& buffer = plan_.buffers[members[place]];
        const uint64_t offset = packing.offsets[place];
        if (offset > 0 && offset + buffer.size > options_.largest_arena) {
          rest.push_back(members[place]);
          continue;
        }
        if (buffer.offset && buffer.offset != offset)
          throw std::logic_error("the planner moved a pin; please report this");
        buffer.offset = offset;
        buffer.arena = static_cast<uint32_t>(plan_.arenas.size());
        arena.size = std::max(arena.size, offset + buffer.size);
      }
      plan_.arenas.push_back(arena);
      members = std::move(rest);
    }
  }

  void sort_arenas() {
    Members order(plan_.arenas.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](uint32_t arena) { return plan_.arenas[arena].group; });
    Members place_of(order.size());
    for (uint32_t place = 0; place < order.size(); ++place) place_of[order[place]] = place;
    std::ranges::stable_sort(plan_.arenas, {}, &Plan::Arena::group);
    for (Buffer& buffer : plan_.buffers) buffer.arena = place_of[buffer.arena];
  }

  const PlanOptions& options_;
  Stopwatch watch_;
  Plan plan_;
};

}  // namespace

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
