#pragma once

#include <string>
#include <string_view>

#include "advice/comparison.h"
#include "core/json_file.h"
#include "report/document.h"

namespace vkpool {

/// Charts are drawn for this many traces, and tables for all.
inline constexpr size_t kMostChartedTraces = 40;

/// One HTML file that needs nothing else: the document, and the data for its charts.
std::string render_page(std::string_view command, const Document& document, const RunReport& report,
                        const Comparison* comparison = nullptr);

/// The same, for a caller that makes the script's data itself.
std::string render_page(std::string_view command, const std::string& subject,
                        const Document& document, const Json& charts);

inline constexpr std::string_view kTimelineStart = "{\"traceEvents\":[\n";

/// The traces' `timeline` charts in Chrome's trace event format. An event lasts a microsecond.
std::string render_timeline(const RunReport& report);

}  // namespace vkpool
