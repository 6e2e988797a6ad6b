#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/trace_index.h"

// The TAG of a change. docs/what-if.md has the rules.

namespace vkpool {

struct Selection {
  /// In ascending order.
  std::vector<uint32_t> requests;
  /// True if the TAG also names the request that the program was refused.
  bool has_refused = false;

  bool empty() const { return requests.empty() && !has_refused; }
};

/// The result is empty if nothing matches.
Selection match_requests(const TraceIndex& index, const std::string& tag);
/// Throws an InputError that lists near tags if nothing matches.
Selection select_requests(const TraceIndex& index, const std::string& tag);

/// Returns a term that matches this text, whatever characters it holds.
std::string literal_pattern(std::string_view text);
/// Returns the "model.py:12" of "forward (model.py:12)", or else the whole frame.
std::string_view place_of_frame(std::string_view frame);

}  // namespace vkpool
