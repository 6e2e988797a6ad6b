#pragma once

#include <cstdint>
#include <vector>

#include "analysis/trace_index.h"

namespace vkpool {

/// With fewer phases than this, no trend across them can be told from chance.
inline constexpr uint32_t kLeastPhasesForTrend = 4;

/// A tag whose requests are returned and replaced by ever larger ones.
struct Growth {
  uint32_t tag = 0;
  /// How often its new size was larger than the one before.
  uint64_t rises = 0;
  /// The largest request of each step in its longest run of rises.
  std::vector<uint32_t> longest_run;
  /// One request of each of those shapes: what a pool keyed by shape would keep at the least.
  uint64_t distinct_bytes = 0;
  /// The shapes that it passed through while it rose.
  std::vector<uint32_t> shapes;
};

/// Most `distinct_bytes` first.
std::vector<Growth> find_growth(const TraceIndex& index);

}  // namespace vkpool
