#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/peak_sampler.h"
#include "analysis/trace_index.h"
#include "engine/replay_log.h"

// What a timeline and a sparkline draw, thinned to a size that does not grow with the trace. It
// holds its own text, so it can outlive the trace.

namespace vkpool {

/// Limits how much chart data is kept for one trace.
struct Detail {
  uint32_t samples = 0;
  uint32_t phases = 0;
  /// The most requests to draw, and the most blocks of each policy.
  uint32_t requests = 0;

  /// Divides the size budget of one timeline among its traces and policies.
  static Detail for_timeline(size_t traces, size_t policies);
};

using Series = std::vector<Sample>;

struct TraceCharts {
  struct Mark {
    uint32_t event = 0;
    std::string name;
  };

  struct Drawn {
    uint32_t request = 0;
    uint32_t born = 0;
    uint32_t ended = 0;
    uint64_t bytes = 0;
    std::string id;
    /// Indices into `texts`.
    uint32_t tag = 0;
    uint32_t shape = 0;
  };

  Detail detail;
  uint32_t events = 0;
  uint32_t events_per_sample = 1;
  Series live;
  std::vector<Mark> phases;
  /// The requests with the most bytes times lifetime, in trace order.
  std::vector<Drawn> requests;
  uint32_t request_count = 0;
  std::vector<std::string> texts;
};

TraceCharts chart_trace(const TraceIndex& index, const Detail& detail);

struct PolicyCharts {
  struct DrawnBlock {
    /// Counts the policy's device allocations, from 0.
    uint32_t number = 0;
    uint32_t acquired = 0;
    uint32_t released = 0;
    uint64_t size = 0;
  };

  Series reserved;
  /// The blocks with the most bytes times lifetime, in order.
  std::vector<DrawnBlock> blocks;
};

/// `end` is the event at which the policy's part of the charts stops.
PolicyCharts chart_policy(const TraceIndex& index, const TraceCharts& charts, const ReplayLog& log,
                          uint32_t end);

/// The `count` indices below `size` with the most area, in rising order.
template <typename Area>
std::vector<uint32_t> largest_by_area(uint32_t size, uint32_t count, Area area) {
  std::vector<std::pair<double, uint32_t>> ranked;
  ranked.reserve(size);
  for (uint32_t item = 0; item < size; ++item) ranked.emplace_back(-area(item), item);
  if (count < size) std::nth_element(ranked.begin(), ranked.begin() + count, ranked.end());
  std::vector<uint32_t> chosen(std::min(count, size));
  for (size_t place = 0; place < chosen.size(); ++place) chosen[place] = ranked[place].second;
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace vkpool
