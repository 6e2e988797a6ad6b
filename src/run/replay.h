#pragma once

#include "analysis/run.h"
#include "gate/limits.h"
#include "run/options.h"

namespace vkpool {

struct ReplayRequest {
  bool half_precision = false;
  /// Each result lists the limits that it breaks.
  Limits limits;
};

RunReport run_replay(const RunOptions& options, const ReplayRequest& request, Observer& observer);

}  // namespace vkpool
