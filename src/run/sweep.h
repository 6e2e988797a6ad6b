#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/options.h"
#include "sweep/sweep.h"

namespace vkpool {

struct SweepRequest {
  Goal goal;
  /// Only this part of the replays is run.
  std::optional<Shard> shard;
  /// A comparison also shows `planned`.
  bool with_plan = false;
  /// What a tuning varies, as `--vary` takes it, and the most settings that it tries.
  std::vector<std::string> varied;
  uint64_t most_settings = kDefaultTuneTrials;
};

// These two return the results. `conclude` then ranks them, or `shard_json` saves a shard's.
Sweep run_comparison(const RunOptions& options, const SweepRequest& request, Observer& observer);
Sweep run_tuning(const RunOptions& options, const SweepRequest& request, Observer& observer);

}  // namespace vkpool
