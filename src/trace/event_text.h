#pragma once

#include <string>
#include <string_view>

#include "trace/raw_event.h"

namespace vkpool {

/// The event as JSON, up to but without its closing brace, so that more can follow.
void append_open_event(const RawEvent& event, std::string& out);
/// In quotes. Bytes that are not UTF-8 become U+FFFD.
void append_json_text(std::string_view text, std::string& out);

}  // namespace vkpool
