#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gate/measurement.h"

namespace vkpool {

/// One tag or shape in two runs.
struct Shift {
  std::string name;
  Contribution before;
  Contribution after;
  /// True if the earlier summary left this name out, so `before` is only an upper bound.
  bool estimated = false;

  uint64_t rise(uint64_t Contribution::*member) const {
    return after.*member - std::min(after.*member, before.*member);
  }
  /// Returns true if the program's requests under this name became more, larger or more varied.
  bool asks_for_more() const;
  bool asks_differently() const;
};

/// Why a later run differs from an earlier one.
struct Explanation {
  /// These are the changes in the live peak and in the waste above it. They sum to the change in
  /// the footprint.
  double demand_bytes = 0;
  double waste_bytes = 0;
  uint64_t requests_before = 0;
  uint64_t requests_after = 0;
  /// True if both runs have a summary. Otherwise the fields below are empty.
  bool has_names = false;
  bool trace_changed = false;
  /// The tags and shapes that changed, largest change first.
  std::vector<Shift> tags;
  std::vector<Shift> shapes;

  /// Returns true if the lengths differ by enough to move rates and peaks on their own.
  bool length_changed() const {
    return 10 * std::min(requests_before, requests_after) <
           9 * std::max(requests_before, requests_after);
  }
};

Explanation explain(const Measurement& before, const Measurement& after);

/// Returns the few shifts that did most to worsen a metric. One request's change can make others
/// miss, so it prefers names whose own requests changed, and among those, names that ask for more.
std::vector<Shift> suspects(const std::vector<Shift>& shifts, Metric metric);

}  // namespace vkpool
