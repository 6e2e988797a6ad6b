#pragma once

#include <string_view>
#include <vector>

#include "analysis/run.h"

namespace vkpool {

bool has_caveat(const std::vector<Caveat>& caveats, std::string_view kind);

/// Returns each caveat once, with its trace's name. These are the results' own caveats, and one for
/// each trace and device on which a policy spilled.
std::vector<Caveat> gather_caveats(const std::vector<const Result*>& results);
std::vector<Caveat> gather_caveats(const std::vector<Result>& results);
std::vector<Caveat> gather_caveats(const std::vector<TraceRun>& traces);

/// This overload is for a report that has no replay.
std::vector<Caveat> gather_caveats(const Trace& trace);

}  // namespace vkpool
