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

  /// Each buffer has its offset and its index in `arenas`.
  std::vector<Buffer> buffers;
  std::vector<Arena> arenas;
  /// A proven lower bound on the total size of any plan's arenas.
  uint64_t bound = 0;
  uint64_t steps = 0;
  /// True if a search was stopped before it had finished.
  bool was_stopped = false;

  uint64_t size() const;
  /// Counts non-empty arenas. Gaps in the arena numbers that a user gave leave empty arenas.
  size_t used_arenas() const;
  bool is_optimal() const { return size() == bound; }
};

struct PlanProgress {
  /// The share of the time or the steps that is used up.
  double share = 0;
  /// The size of the arena being planned, or 0 before it has a plan.
  uint64_t size = 0;
  uint64_t bound = 0;
};

struct PlanOptions {
  /// Caps all arenas together. The search stops at the first plan that fits, or on proving that
  /// none does.
  std::optional<uint64_t> capacity;
  /// An arena exceeds this only to hold a larger buffer. Not for buffers with pins or gaps.
  uint64_t largest_arena = kUnlimited;
  /// The search ends early enough for the plan to be checked, and perhaps written, within this
  /// time.
  std::optional<double> seconds;
  /// A first plan may take this long. If it would take longer, a rougher one is made instead.
  std::optional<double> seconds_for_first_plan;
  bool will_be_written = false;
  std::optional<uint64_t> steps;
  /// Called about every millisecond. Until this or the clock stops it, a search does the same on
  /// every machine.
  std::function<bool(const PlanProgress&)> go_on = [](const PlanProgress&) { return true; };
};

/// Buffers with different `arena` numbers never share one. The plan has passed the checker. Throws
/// an InputError if the pins collide or the sizes are too large.
Plan make_plan(std::vector<Buffer> buffers, const PlanOptions& options);

/// Measures the sizes and bound of a plan made elsewhere, without checking it. Throws an InputError
/// if a buffer has no offset.
Plan adopt_plan(std::vector<Buffer> buffers);

/// What the usual greedy planner needs for the same buffers in the same arenas, with no pins.
uint64_t greedy_size(std::vector<Buffer> buffers);

/// Returns a lower bound on the size of any plan for these buffers, pinned or not.
uint64_t bound_without_search(std::vector<Buffer> buffers);

}  // namespace vkpool
