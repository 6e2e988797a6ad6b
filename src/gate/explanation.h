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
  /// The earlier summary left it out, so `before` is the most that it can have been.
  bool estimated = false;

  uint64_t rise(uint64_t Contribution::*member) const {
    return after.*member - std::min(after.*member, before.*member);
  }
  /// The program's own requests under this name became more, larger or more varied.
  bool asks_for_more() const;
  bool asks_differently() const;
};

/// Why a later run differs from an earlier one.
struct Explanation {
  /// The change in the footprint is the sum of these: of the live peak, and of what lies above it.
  double demand_bytes = 0;
  double waste_bytes = 0;
  uint64_t requests_before = 0;
  uint64_t requests_after = 0;
  /// Both runs have a summary. If not, the rest is empty.
  bool has_names = false;
  bool trace_changed = false;
  /// Those that changed, most first.
  std::vector<Shift> tags;
  std::vector<Shift> shapes;

  /// By so much that rates and peaks may differ for that reason alone.
  bool length_changed() const {
    return 10 * std::min(requests_before, requests_after) <
           9 * std::max(requests_before, requests_after);
  }
};

Explanation explain(const Measurement& before, const Measurement& after);

/// The few that did most to make a metric worse. One request's change can make others miss, so
/// those whose own requests changed are preferred, and among them those that ask for more.
std::vector<Shift> suspects(const std::vector<Shift>& shifts, Metric metric);

}  // namespace vkpool
