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
  /// The number of times that a new size was larger than the previous size.
  uint64_t rises = 0;
  /// The largest request of each step in its longest run of rises.
  std::vector<uint32_t> longest_run;
  /// The bytes of one request of each shape, which is the least that a pool keyed by shape keeps.
  uint64_t distinct_bytes = 0;
  /// The shapes that the tag had while its size rose.
  std::vector<uint32_t> shapes;
};

/// The result is sorted by `distinct_bytes`, largest first.
std::vector<Growth> find_growth(const TraceIndex& index);

}  // namespace vkpool
