#pragma once

#include <string>
#include <vector>

#include "what_if/change.h"
#include "what_if/draft.h"

namespace vkpool {

/// Returns the trace that the changed program would have, marked as changed. It has no
/// reservations, because those were the recorded allocator's answer to other requests. Throws an
/// InputError.
Trace changed_trace(const Draft& draft, const std::vector<Effect>& effects);

/// Where a snapshot's allocator put each request holds only for the requests that it saw. Without
/// that, a trace and its changed form start from the same empty allocator.
void forget_recorded_addresses(Trace& trace);

}  // namespace vkpool
