#pragma once

#include <string_view>

#include "trace/trace.h"

namespace vkpool {

/// Keeps only the requests that are made in one phase, and counts its events from 0. `name` may
/// end in "#N", for the Nth phase of that name. Gives the bytes of earlier requests that are live
/// when it starts. Throws an InputError.
uint64_t keep_only_phase(Trace& trace, std::string_view name);

/// Removes the marks of the phases for which `dropped` is set. Each joins the phase before it.
void drop_marks(Trace& trace, const std::vector<bool>& dropped);

}  // namespace vkpool
