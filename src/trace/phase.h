#pragma once

#include <string_view>

#include "trace/trace.h"

namespace vkpool {

/// `name` may end in "#N", for the Nth phase of that name. Throws an InputError that mentions the
/// `option` that gave the name.
uint32_t find_phase(const Trace& trace, std::string_view name, const char* option);

/// The memory that reaches past a phase's two ends.
struct OutsidePhase {
  /// The bytes of earlier requests that are live when it starts.
  uint64_t earlier_bytes = 0;
  /// Its own requests that are live when it ends.
  uint64_t outliving_requests = 0;
  uint64_t outliving_bytes = 0;
};

/// Keeps only the requests that are made in one phase, and counts its events from 0. Throws an
/// InputError.
OutsidePhase keep_only_phase(Trace& trace, std::string_view name, bool keeps_outliving = true);

/// Removes the marks of the phases for which `dropped` is set. Each joins the phase before it.
void drop_marks(Trace& trace, const std::vector<bool>& dropped);

}  // namespace vkpool
