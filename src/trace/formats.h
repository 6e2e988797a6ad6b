#pragma once

#include "trace/input.h"
#include "trace/trace_builder.h"

namespace vkpool {

/// Tells the format from the content, unless the builder's options name one, and reads it.
void read_any_format(Input& input, TraceBuilder& builder);

/// Judges by the input's start. Returns a format's name, "capture" for another tool's binary file,
/// or an empty string.
std::string_view tell_format(Input& input);

}  // namespace vkpool
