#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/peak_sampler.h"
#include "analysis/trace_index.h"
#include "engine/replay_log.h"

// What the page and the timeline draw, thinned to a size that does not grow with the trace. It
// holds its own text, so it can outlive the trace.

namespace vkpool {

/// Limits how much chart data is kept for one trace.
struct Detail {
  uint32_t samples = 0;
  uint32_t phases = 0;
  /// The most requests to draw individually, and the most blocks to draw besides those holding
  /// them.
  uint32_t requests = 0;
  /// The number of cells in the shading that stands for the requests that are not drawn.
  uint32_t shade_cells = 0;
  bool by_tag = false;

  /// Divides the size budget of one page among its traces and policies.
  static Detail for_page(size_t traces, size_t policies);
  static Detail for_timeline(size_t traces, size_t policies);
};

/// The tags that get a colour of their own.
inline constexpr size_t kLeadingTags = 8;

using Series = std::vector<Sample<1>>;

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
  /// Each sample holds the total, and then the bytes of each leading tag.
  std::vector<Sample<1 + kLeadingTags>> live_by_tag;
  /// Indices into `texts`, ranked by bytes times lifetime.
  std::vector<uint32_t> leading_tags;
  std::vector<Mark> phases;
  bool phases_thinned = false;
  /// The requests with the most bytes times lifetime, in trace order.
  std::vector<Drawn> requests;
  uint32_t request_count = 0;
  /// The part of all bytes times lifetime that `requests` cover.
  double drawn_share = 1;
  std::vector<std::string> texts;
};

TraceCharts chart_trace(const TraceIndex& index, const Detail& detail);

/// A policy's blocks, laid one above the other. A released block's place is used again.
struct BlockChart {
  struct DrawnBlock {
    /// Counts the policy's device allocations, from 0.
    uint32_t number = 0;
    uint32_t acquired = 0;
    uint32_t released = 0;
    uint64_t base = 0;
    uint64_t size = 0;
  };

  struct Piece {
    /// Index into the drawn requests.
    uint32_t request = 0;
    /// Index into `blocks`.
    uint32_t block = 0;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  uint64_t height = 0;
  std::vector<DrawnBlock> blocks;
  /// The memory of the drawn requests that were served. Most have one piece.
  std::vector<Piece> pieces;
  /// How much of each cell is reserved and live, from '0' to '9', column by column from the bottom.
  /// Empty if the drawn requests leave out little.
  uint32_t shade_rows = 0;
  std::string reserved_shade;
  std::string live_shade;
};

struct PolicyCharts {
  Series reserved;
  BlockChart map;
};

/// `end` is the event at which the policy's part of the charts stops.
PolicyCharts chart_policy(const TraceIndex& index, const TraceCharts& charts, const ReplayLog& log,
                          uint32_t end);
BlockChart chart_blocks(const TraceIndex& index, const TraceCharts& charts, const ReplayLog& log,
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
