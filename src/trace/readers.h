#pragma once

#include "trace/input.h"
#include "trace/trace_builder.h"

// The native forms. Each feeds every event to the builder, or throws an InputError.

namespace vkpool {

/// A document with "events", a bare array, or JSON Lines.
void read_json_trace(Input& input, TraceBuilder& builder);
void read_csv_trace(Input& input, TraceBuilder& builder);

}  // namespace vkpool
