#pragma once

#include "run/options.h"
#include "verdict/plan.h"

namespace vkpool {

struct PlanRequest {
  std::optional<std::string> phase;
  std::optional<uint64_t> capacity;
  std::optional<double> seconds;
  std::optional<uint64_t> steps;
  bool transient = false;
  bool check = false;
  bool with_greedy = false;
  /// The caller will write every offset, and the search leaves it time for that.
  bool will_be_written = false;
};

PlanReport run_plan(const RunOptions& options, const PlanRequest& request, Observer& observer);

}  // namespace vkpool
