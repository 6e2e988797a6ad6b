#pragma once

#include "trace/trace.h"

namespace vkpool {

/// If the trace is a PyTorch snapshot with a history, replays it on the model of that allocator. It
/// sets the trace's `model_check`, and adds a caveat if the peaks differ.
void check_torch_model(Trace& trace);

}  // namespace vkpool
