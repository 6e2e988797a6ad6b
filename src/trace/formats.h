#pragma once

#include "trace/input.h"
#include "trace/trace_builder.h"

namespace vkpool {

/// Tells the format from the content, unless the builder's options name one, and reads it.
void read_any_format(Input& input, TraceBuilder& builder);

/// From its start alone: the name of a format, "capture" for another tool's binary file, or
/// nothing.
std::string_view tell_format(Input& input);

}  // namespace vkpool
