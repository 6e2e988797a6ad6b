#pragma once

#include <functional>
#include <string>
#include <vector>

#include "run/options.h"

namespace vkpool {

/// One piece of work on a loaded trace. It reports its progress, from 0 to 1.
using Job = std::function<void(const std::function<void(double)>& progress)>;

/// Gives the jobs for the trace of file number `file`. The trace lives until they have all ended.
/// Several calls, and several jobs, may run at once.
using PlanJobs = std::function<std::vector<Job>(size_t file, const Trace& trace)>;

struct BatchOutcome {
  /// For each file, true if its trace could be read and no earlier trace has the same name.
  std::vector<bool> usable;
  /// Says why each unusable file is unusable, in the order of the files.
  std::vector<std::string> errors;
};

/// Loads each file once and runs its jobs, on `threads` threads. No more traces than threads are in
/// memory at once. The traces' warnings are passed on at the end, in order.
BatchOutcome run_batch(const std::vector<std::string>& files, const LoadOptions& options,
                       size_t threads, const PlanJobs& plan, Observer& observer);

}  // namespace vkpool
