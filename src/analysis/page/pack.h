#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/page/outline.h"
#include "core/json_file.h"
#include "core/result.h"
#include "engine/replay_log.h"

// A pack is JSON, deflated and in base64. src/render/page/types.d.ts describes what it holds.

namespace vkpool {

using Numbers = std::vector<int64_t>;

/// Returns the numbers without their common factor.
Json plain_column(Numbers numbers);
/// Returns each number as the step from the one before, which repeats where the program does.
Json step_column(Numbers numbers);
std::string pack(const Json& json);

/// The `leaked` requests are in ascending order.
std::string pack_trace(const TraceIndex& index, const Outline& outline,
                       std::span<const uint32_t> leaked);
std::string pack_replay(const TraceIndex& index, const Outline& outline, const Result& result,
                        const ReplayLog& log);

}  // namespace vkpool
