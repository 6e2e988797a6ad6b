#pragma once

#include <vector>

#include "gate/difference.h"
#include "run/options.h"

namespace vkpool {

struct DiffReport {
  DeviceInfo device;
  /// The name of the first trace.
  std::string subject;
  std::vector<Difference> differences;
};

/// Takes two traces, or one trace and two policies.
DiffReport run_diff(const RunOptions& options, Observer& observer);

}  // namespace vkpool
