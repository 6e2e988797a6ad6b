#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>

#include "analysis/trace_index.h"

namespace vkpool {

/// How many requests are live at the ends of the phases, in each third of the trace.
struct Level {
  std::array<uint64_t, 3> lowest{UINT64_MAX, UINT64_MAX, UINT64_MAX};
  std::array<uint64_t, 3> highest{};
  /// The bytes of the requests that were live at `highest[2]`.
  uint64_t highest_bytes = 0;

  /// It has set no record for far longer than it ever took between two.
  bool stopped = false;

  /// Above all its early swings, and still setting records.
  bool climbs() const {
    return lowest[2] > highest[0] && highest[2] > highest[1] && highest[1] > highest[0];
  }
  /// It sets no record towards the end, and its floor does not keep rising.
  bool settles() const {
    return highest[2] <= highest[1] &&
           (lowest[2] <= lowest[1] || lowest[1] <= lowest[0] || lowest[2] == highest[2]);
  }
};

/// By tag, over the phases from `first` to `last`, which are at least three.
absl::flat_hash_map<uint32_t, Level> measure_levels(const TraceIndex& index, uint32_t first,
                                                    uint32_t last);

}  // namespace vkpool
