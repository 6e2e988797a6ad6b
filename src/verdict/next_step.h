#pragma once

#include <string>
#include <vector>

#include "advice/comparison.h"
#include "advice/torch_settings.h"

namespace vkpool {

/// Returns the first trace whose program was refused a request, or null if there is none.
const TraceRun* first_refused(const std::vector<const TraceRun*>& traces);
/// Returns the warning that precedes any advice on a trace with a refused request.
std::string refusal_warning(const TraceRun& trace);

/// Says how the owner of these traces can act on the recommendation, which must not be null.
std::string next_step(const std::vector<const TraceRun*>& traces, const Comparison& comparison,
                      const std::optional<TorchAdvice>& torch);

}  // namespace vkpool
