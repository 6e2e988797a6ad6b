#pragma once

#include <string_view>
#include <vector>

#include "core/caveat.h"
#include "trace/trace.h"

namespace vkpool {

/// The phase in which a snapshot's importer puts all that is older than its history.
inline constexpr std::string_view kOlderPhase = "before the history";

/// The caveats that follow from a trace's events, its source and its counts. Traces that were
/// converted before there were caveats get theirs this way too.
std::vector<Caveat> find_blind_spots(const Trace& trace);

}  // namespace vkpool
