#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <algorithm>
#include <cmath>

#include "analysis/charts.h"
#include "core/slots.h"

namespace vkpool {
namespace {

/// Finds each block a place on the chart's vertical axis: the tightest gap, or else the top.
class Shelves {
 public:
  uint64_t take(uint64_t size) {
    const auto gap = by_size_.lower_bound({size, 0});
    if (gap == by_size_.end()) {
      top_ += size;
      height_ = std::max(height_, top_);
      return top_ - size;
    }
    const auto [gap_size, base] = *gap;
    close_gap(base, gap_size);
    if (gap_size > size) open_gap(base + size, gap_size - size);
    return base;
  }

  void give_back(uint64_t base, uint64_t size) {
    if (const auto above = by_base_.find(base + size); above != by_base_.end()) {
      size += above->second;
      close_gap(above->first, above->second);
    }
    if (auto below = by_base_.lower_bound(base);
        below != by_base_.begin() && (--below, below->first + below->second == base)) {
      base = below->first;
      size += below->second;
      close_gap(below->first, below->second);
    }
    if (base + size == top_) {
      top_ = base;
    } else {
      open_gap(base, size);
    }
  }

  uint64_t height() const { return height_; }

 private:
  void open_gap(uint64_t base, uint64_t size) {
    by_base_.emplace(base, size);
    by_size_.emplace(size, base);
  }
  void close_gap(uint64_t base, uint64_t size) {
    by_base_.erase(base);
    by_size_.erase({size, base});
  }

  absl::btree_map<uint64_t, uint64_t> by_base_;
  absl::btree_set<std::pair<uint64_t, uint64_t>> by_size_;
  uint64_t top_ = 0;
  uint64_t height_ = 0;
};

/// How much of each cell of a grid some rectangles cover, at the middle of each column.
class Shade {
 public:
  Shade(uint32_t rows, uint32_t columns, uint32_t events, uint64_t height)
      : rows_(rows),
        columns_(columns),
        columns_per_event_(fraction(columns, events)),
        rows_per_byte_(fraction(rows, height)),
        changes_(size_t{rows} * (columns + 1)) {}

  void cover(uint32_t from, uint32_t to, uint64_t base, uint64_t size) {
    const auto first = static_cast<size_t>(std::lround(from * columns_per_event_));
    const auto last = static_cast<size_t>(std::lround(to * columns_per_event_));
    if (first >= last) return;
    const double low = static_cast<double>(base) * rows_per_byte_;
    const double high = static_cast<double>(base + size) * rows_per_byte_;
    for (auto row = static_cast<uint32_t>(low); row < rows_ && row < high; ++row) {
      const double part = std::min<double>(high, row + 1) - std::max<double>(low, row);
      changes_[first * rows_ + row] += part;
      changes_[last * rows_ + row] -= part;
    }
  }

  std::string digits() const {
    std::string digits;
    std::vector<double> covered(rows_);
    for (size_t cell = 0; cell < size_t{rows_} * columns_; ++cell) {
      double& part = covered[cell % rows_];
      part += changes_[cell];
      digits += static_cast<char>('0' + std::clamp(std::lround(part * 9), 0L, 9L));
    }
    return digits;
  }

 private:
  uint32_t rows_;
  uint32_t columns_;
  double columns_per_event_;
  double rows_per_byte_;
  /// Holds the differences from one column to the next.
  std::vector<double> changes_;
};

struct StackedBlocks {
  std::vector<BlockChart::DrawnBlock> blocks;
  /// Index into `blocks`, for each piece of each request that was served.
  std::vector<uint32_t> block_by_piece;
  /// Index into `block_by_piece`, for each request that was served.
  std::vector<uint32_t> first_piece;
  uint64_t height = 0;

  /// Calls `visit(block, offset, size)`. Lazily allocated memory has no pieces.
  template <typename Visit>
  void for_each_piece(const TraceIndex& index, const ReplayLog& log, uint32_t request,
                      Visit visit) const {
    if (log.placements[request].is_lazy()) return;
    uint32_t piece = first_piece[request];
    log.for_each_piece(request, index.bytes(request), [&](const auto& placed, uint64_t size) {
      visit(block_by_piece[piece++], placed.offset, size);
    });
  }
};

StackedBlocks lay_out(const Trace& trace, const ReplayLog& log, uint32_t end) {
  StackedBlocks layout;
  Shelves shelves;
  std::vector<uint32_t> number_by_id;
  log.walk(trace, [&](const Event& event, const ReplayLog::Changes& changes) {
    for (const ReplayLog::Change& change : changes) {
      uint32_t& number = grow_to(number_by_id, change.block);
      if (change.acquired) {
        number = static_cast<uint32_t>(layout.blocks.size());
        layout.blocks.push_back({number, event.index, end, shelves.take(change.size), change.size});
      } else {
        layout.blocks[number].released = event.index;
        shelves.give_back(layout.blocks[number].base, change.size);
      }
    }
    if (event.op == Op::alloc && log.served(event.subject)) {
      layout.first_piece.push_back(static_cast<uint32_t>(layout.block_by_piece.size()));
      log.for_each_piece(event.subject, kUnlimited, [&](const auto& placed, uint64_t /*size*/) {
        if (!placed.is_lazy()) layout.block_by_piece.push_back(number_by_id[placed.block]);
      });
    }
  });
  layout.height = shelves.height();
  return layout;
}

void add_shade(const TraceIndex& index, const ReplayLog& log, const StackedBlocks& layout,
               uint32_t cells, uint32_t end, BlockChart& chart) {
  constexpr uint32_t kAspect = 3;
  const auto rows = static_cast<uint32_t>(std::sqrt(cells / kAspect));
  Shade reserved(rows, rows * kAspect, index.trace().event_count, layout.height);
  Shade live = reserved;
  for (const BlockChart::DrawnBlock& block : layout.blocks) {
    reserved.cover(block.acquired, block.released, block.base, block.size);
  }
  for (uint32_t request = 0; log.served(request); ++request) {
    layout.for_each_piece(index, log, request, [&](uint32_t block, uint64_t offset, uint64_t size) {
      live.cover(index.born(request), std::min(index.ended(request), end),
                 layout.blocks[block].base + offset, size);
    });
  }
  chart.shade_rows = rows;
  chart.reserved_shade = reserved.digits();
  chart.live_shade = live.digits();
}

}  // namespace

BlockChart chart_blocks(const TraceIndex& index, const TraceCharts& charts, const ReplayLog& log,
                        uint32_t end) {
  const StackedBlocks layout = lay_out(index.trace(), log, end);
  const auto block_area = [&](uint32_t number) {
    const BlockChart::DrawnBlock& block = layout.blocks[number];
    return static_cast<double>(block.size) * (block.released - block.acquired);
  };
  std::vector<bool> hosts(layout.blocks.size());
  uint32_t host_count = 0;
  BlockChart chart{.height = layout.height};
  for (uint32_t drawn = 0; drawn < charts.requests.size(); ++drawn) {
    const uint32_t request = charts.requests[drawn].request;
    if (!log.served(request)) break;
    layout.for_each_piece(index, log, request, [&](uint32_t block, uint64_t offset, uint64_t size) {
      chart.pieces.push_back({drawn, block, offset, size});
      host_count += hosts[block] ? 0 : 1;
      hosts[block] = true;
    });
  }
  // The blocks of the drawn requests, then the largest others that there is room for.
  const std::vector<uint32_t> numbers = largest_by_area(
      static_cast<uint32_t>(hosts.size()), std::max(charts.detail.requests, host_count),
      [&](uint32_t number) { return hosts[number] ? HUGE_VAL : block_area(number); });

  double left_out = 0;
  double all = 0;
  for (uint32_t number = 0; number < layout.blocks.size(); ++number) {
    all += block_area(number);
    if (std::ranges::binary_search(numbers, number)) {
      chart.blocks.push_back(layout.blocks[number]);
    } else {
      left_out += block_area(number);
    }
  }
  for (BlockChart::Piece& piece : chart.pieces)
    piece.block =
        static_cast<uint32_t>(std::ranges::lower_bound(numbers, piece.block) - numbers.begin());
  constexpr double kNegligible = 0.03;
  if (charts.detail.shade_cells > 0 && layout.height > 0 &&
      (1 - charts.drawn_share > kNegligible || left_out > kNegligible * all)) {
    add_shade(index, log, layout, charts.detail.shade_cells, end, chart);
  }
  return chart;
}

}  // namespace vkpool
