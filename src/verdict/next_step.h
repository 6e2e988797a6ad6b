#pragma once

#include <string>
#include <vector>

#include "advice/comparison.h"

namespace vkpool {

/// The first on which the program was refused a request; null if there is none.
const TraceRun* first_refused(const std::vector<const TraceRun*>& traces);
/// It goes before any advice on such a trace.
std::string refusal_warning(const TraceRun& trace);

/// What the owner of these traces can really do with the recommendation, which is not null.
std::string next_step(const std::vector<const TraceRun*>& traces, const Comparison& comparison);

}  // namespace vkpool
