#pragma once

#include <string>
#include <string_view>

#include "trace/raw_event.h"

namespace vkpool {

/// The event as JSON, up to but without its closing brace, so that more can follow.
void append_open_event(const RawEvent& event, std::string& out);
/// What stands before and after the lines of a recording, each of which ends in a comma.
/// `true_key` is set to true in its `meta`.
std::string recording_header(std::string_view source, std::string_view true_key);
inline constexpr std::string_view kRecordingEnd = "{\"op\":\"end\"}\n]}\n";
inline constexpr std::string_view kNeverMappedField = R"(,"never_mapped":true)";
/// Appends the text in quotes. Bytes that are not UTF-8 become U+FFFD.
void append_json_text(std::string_view text, std::string& out);

}  // namespace vkpool
