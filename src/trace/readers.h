#pragma once

#include "trace/csv_rows.h"
#include "trace/input.h"
#include "trace/trace_builder.h"

// Each reader feeds every event to the builder, or throws an InputError. CSV readers start on the
// header row.

namespace vkpool {

/// A document with "events", a bare array, or JSON Lines.
void read_json_trace(Input& input, TraceBuilder& builder);
void read_csv_trace(CsvRows& rows, TraceBuilder& builder);

void read_torch_snapshot(Input& input, TraceBuilder& builder);
void read_torch_profile(Input& input, TraceBuilder& builder);
void read_gfxreconstruct(Input& input, TraceBuilder& builder);
void read_vma_dump(Input& input, TraceBuilder& builder);
void read_rmm_log(CsvRows& rows, TraceBuilder& builder);
void read_onnx_model(Input& input, TraceBuilder& builder);
void read_json_plan(Input& input, TraceBuilder& builder);
void read_minimalloc(CsvRows& rows, TraceBuilder& builder);

}  // namespace vkpool
