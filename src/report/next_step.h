#pragma once

#include <string>
#include <vector>

#include "advice/comparison.h"

namespace vkpool {

/// What the owner of these traces can really do with the recommendation, which is not null.
std::string next_step(const std::vector<const TraceRun*>& traces, const Comparison& comparison);

}  // namespace vkpool
