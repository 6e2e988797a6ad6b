#pragma once

#include <string>
#include <string_view>

#include "analysis/run.h"

namespace vkpool {

inline constexpr std::string_view kTimelineStart = "{\"traceEvents\":[\n";

/// The traces' `timeline` charts in Chrome's trace event format. An event lasts a microsecond.
std::string render_timeline(const RunReport& report);

}  // namespace vkpool
