#pragma once

#include "run/options.h"
#include "verdict/what_if.h"

namespace vkpool {

struct WhatIfRequest {
  std::vector<Change> changes;
  /// The number of rows in each ranking.
  std::optional<uint64_t> top;
};

WhatIfReport run_what_if(const RunOptions& options, const WhatIfRequest& request,
                         Observer& observer);

}  // namespace vkpool
