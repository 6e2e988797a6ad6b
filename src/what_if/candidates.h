#pragma once

#include <vector>

#include "analysis/trace_profile.h"
#include "what_if/suggestion.h"
#include "what_if/usage.h"

namespace vkpool {

/// Returns the few changes that what is live at the peak gives a reason for. None has been replayed
/// yet. The trace has a peak.
std::vector<Suggestion> find_candidates(const TraceIndex& index, const Usage& usage,
                                        const TraceProfile& profile);

/// Returns the candidates of the kind `equal_targets`.
std::vector<Suggestion> find_equal_targets(const TraceIndex& index, const Usage& usage,
                                           const Moment& peak);

}  // namespace vkpool
