#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/growth.h"
#include "analysis/survivors.h"
#include "analysis/tally.h"
#include "analysis/trace_index.h"

namespace vkpool {

/// Describes the requests that are live just after one event.
struct Moment {
  uint32_t event = 0;
  Amount live;
  Ranking by_tag;
  Ranking by_shape;
  /// This is empty if no live request has a stack.
  Ranking by_stack;
  /// Each of these three is empty if no live request has one. A line's key is a request from it.
  Ranking by_role;
  Ranking by_module;
  Ranking by_line;
  /// What the program's own allocator held beyond the live bytes, if the trace says.
  std::optional<uint64_t> cache_bytes;
  /// Largest first.
  std::vector<uint32_t> requests;
};

/// The name of a role, module or line, which is "unknown" where the trace does not show it.
inline std::string name_or_unknown(std::string_view name) {
  return std::string(name.empty() ? "unknown" : name);
}

Moment moment_at(const TraceIndex& index, uint32_t event);

/// Bucket N holds the values that are at least 2^N and less than 2^(N+1).
using Histogram = std::vector<Amount>;

/// One phase, or a run of them.
struct Stage {
  uint64_t phases = 0;
  Amount requested;
  /// Shapes that no earlier request had.
  uint64_t new_shapes = 0;
  uint64_t peak_live_bytes = 0;
  uint64_t end_live_bytes = 0;
};

/// The measurements of a trace that do not depend on any policy.
struct TraceProfile {
  uint64_t warmup_phases = 0;
  Amount requested;
  /// This is std::nullopt if the trace has no requests.
  std::optional<Moment> peak;
  /// The moment that was asked for.
  std::optional<Moment> chosen;
  Histogram sizes;
  /// The lifetimes of the returned requests, measured in events.
  Histogram lifetimes;
  /// Most requests first.
  Ranking shapes;
  std::vector<Stage> phases;
  Stage warmup;
  Stage steady;
  Leaks leaks;
  Survivors survivors;
  std::vector<Growth> growing;
};

TraceProfile profile_trace(const TraceIndex& index, uint64_t warmup, std::optional<uint32_t> at);

}  // namespace vkpool
