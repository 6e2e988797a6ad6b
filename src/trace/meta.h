#pragma once

#include <map>
#include <string>
#include <string_view>

#include "trace/trace.h"

// What a converted trace keeps in its header, because the trace format has no event for it: the
// caveats, the counts of what was left out, and the refused request.

namespace vkpool {

/// The key in `meta` of a trace that `vkpool what-if` has changed.
inline constexpr const char* kWhatIfKey = "what_if";

/// Call when the trace has all its events. `meta` is free for anyone's use, so a value of another
/// form is passed over.
void read_meta(Trace& trace);

/// Each value is JSON text. With `anonymize`, the result holds none of the user's text.
std::map<std::string, std::string> meta_to_write(const Trace& trace, bool anonymize);

/// Returns std::nullopt unless `json` has the form that `to_json_text` writes.
std::optional<HeldMemory> parse_held_memory(std::string_view json);

}  // namespace vkpool
