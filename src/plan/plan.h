#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "plan/problem.h"
#include "vkpool/device.h"

namespace vkpool {

struct Plan {
  struct Arena {
    uint64_t size = 0;
    /// The `arena` that its buffers had before: for a trace, their memory type.
    uint32_t group = 0;
  };

  /// Each has its offset, and its place in `arenas`.
  std::vector<Buffer> buffers;
  std::vector<Arena> arenas;
  /// Proven: no plan's arenas add up to less.
  uint64_t bound = 0;
  uint64_t steps = 0;
  /// A search had more to do when it was told to stop.
  bool was_stopped = false;

  uint64_t size() const;
  /// Those between the numbers that a user gave are empty.
  size_t used_arenas() const;
  bool is_optimal() const { return size() == bound; }
};

struct PlanProgress {
  /// The share of the time or the steps that is used up.
  double share = 0;
  /// Of the arena that is being worked on; 0 before it has a plan.
  uint64_t size = 0;
  uint64_t bound = 0;
};

struct PlanOptions {
  /// For all arenas together. The search stops at the first plan that fits, or on proving that none
  /// does.
  std::optional<uint64_t> capacity;
  /// Only a buffer that is larger itself gets a larger arena. Not for buffers with pins or gaps.
  uint64_t largest_arena = kUnlimited;
  std::optional<double> seconds;
  std::optional<uint64_t> steps;
  /// Asked every millisecond or so. Until this or the clock stops it, a search does the same on
  /// every machine.
  std::function<bool(const PlanProgress&)> go_on = [](const PlanProgress&) { return true; };
};

/// Buffers with different `arena` numbers never share one. The plan has passed the checker. Throws
/// an InputError if the pins collide or the sizes are too large.
Plan make_plan(std::vector<Buffer> buffers, const PlanOptions& options);

/// Someone's plan, with its sizes and bound measured but nothing checked. Throws an InputError if a
/// buffer has no offset.
Plan adopt_plan(std::vector<Buffer> buffers);

/// What the usual greedy planner needs for the same buffers in the same arenas, with no pins.
uint64_t greedy_size(std::vector<Buffer> buffers);

/// What no plan for these buffers, pinned or not, can be smaller than.
uint64_t bound_without_search(std::vector<Buffer> buffers);

}  // namespace vkpool
