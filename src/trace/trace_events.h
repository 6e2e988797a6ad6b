#pragma once

#include "trace/raw_event.h"
#include "trace/trace.h"

namespace vkpool {

/// Gives the sink the events of a trace that was made in memory, as a file would state them.
/// Reservations and the refused request are left out. A request whose id is taken gets another.
void restate_events(const Trace& trace, EventSink& sink);

}  // namespace vkpool
