#pragma once

#include <string>
#include <string_view>

#include "advice/comparison.h"
#include "core/json_file.h"
#include "render/document.h"
#include "render/page.h"

namespace vkpool {

/// One HTML file that needs nothing else: the document, and the data for its charts.
std::string render_page(std::string_view command, const Document& document, const RunReport& report,
                        const Comparison* comparison = nullptr);
/// This is for a report whose traces are versions of one `subject`.
std::string render_page(std::string_view command, const std::string& subject,
                        const Document& document, const RunReport& report);

inline constexpr std::string_view kTimelineStart = "{\"traceEvents\":[\n";

/// The traces' `timeline` charts in Chrome's trace event format. An event lasts a microsecond.
std::string render_timeline(const RunReport& report);

}  // namespace vkpool
