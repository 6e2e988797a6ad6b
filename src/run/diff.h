#pragma once

#include "gate/difference.h"
#include "run/options.h"

namespace vkpool {

/// Takes two traces, or one trace and two policies.
DiffReport run_diff(const RunOptions& options, Observer& observer);

}  // namespace vkpool
