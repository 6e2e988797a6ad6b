#pragma once

#include <vector>

#include "analysis/run.h"
#include "core/result.h"
#include "device/device_json.h"

// The one writer and the one reader of results, for reports, shards and baselines.

namespace vkpool {

Json to_json(const Breakdown& breakdown);
Json to_json(const Result& result);
/// Writes the "vkpool-report" format.
Json to_json(const RunReport& report);
/// Writes a report's `caveats` list.
Json caveats_json(const std::vector<Caveat>& caveats);

/// Adds the few fields that a report leaves out, so that `read_whole_result` loses nothing.
Json to_whole_json(const Result& result);
/// Leaves out what can differ between two runs of one trace, such as times.
Json to_repeatable_json(const Result& result);
/// Returns `fresh` with the worse of each figure of the two results.
Json worse_of(const Json& old, Json fresh);

// The readers throw an InputError or a Json::exception.

/// Reads only what a gate compares, so that a baseline from any release or editor opens. A failure
/// keeps its status as its message.
Result read_gated_result(const Json& json);
Result read_whole_result(const Json& json);
DeviceInfo read_device(const Json& json);

}  // namespace vkpool
