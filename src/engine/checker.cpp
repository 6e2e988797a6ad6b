#include "engine/checker.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/units.h"

namespace vkpool {

Checker::Checker(const Ledger& ledger, uint64_t granularity, bool neighbours,
                 DescribeRequest describe)
    : ledger_(ledger),
      granularity_(granularity),
      neighbours_(neighbours),
      describe_(std::move(describe)) {}

Checker::Fault Checker::place_in_view_or_explain(uint32_t number, const Request& request,
                                                 uint32_t pool, const Placement& placement) {
  // A policy that never made a view has only named a block badly.
  if (!placement.is_view() || ledger_.views().figures().binds == 0)
    return explain_misplacement(request, pool, placement);
  Fault fault = check_view(request, pool, placement);
  if (fault || !neighbours_) return fault;
  ledger_.views().find(placement.view())->for_each_piece(request.size, [&](const PageRun& piece) {
    if (fault) return;
    fault = place_among_neighbours(number, {.size = piece.size}, {piece.block, piece.offset});
    if (fault)
      fault = fmt::format("under view {}, in block {}, {}", placement.view(), piece.block, *fault);
  });
  return fault;
}

Checker::Fault Checker::check_view(const Request& request, uint32_t pool,
                                   const Placement& placement) const {
  const ViewId id = placement.view();
  const Views::View* view = ledger_.views().find(id);
  if (view == nullptr) return fmt::format("view {} does not exist", id);
  if (view->pool != pool) return fmt::format("view {} belongs to another pool", id);
  if (request.view_class == 0) return "no view can serve this request, as its view_class of 0 says";
  if (view->view_class != request.view_class) {
    return fmt::format("view {} has class {}, and the request needs class {}", id, view->view_class,
                       request.view_class);
  }
  if (placement.offset != 0) return fmt::format("it does not start at the start of view {}", id);
  if (view->size < request.size) {
    return fmt::format("bytes {} to {} are not bound, because view {} has only {}", view->size,
                       request.size - 1, id, format_counted(view->size, "byte"));
  }
  if (view->in_use) return fmt::format("view {} already holds a live request", id);
  return std::nullopt;
}

Checker::Fault Checker::check_bind(std::span<const PageRun> runs, uint32_t pool,
                                   uint64_t page_size) const {
  if (runs.empty()) return "the policy bound a view to no pages";
  for (const PageRun& run : runs) {
    const Ledger::DeviceBlock* block = ledger_.find(run.block);
    if (block == nullptr || block->pool != pool)
      return fmt::format("the policy bound a view to block {}, which it does not hold", run.block);
    const bool inside = run.offset <= block->size && run.size <= block->size - run.offset;
    if (inside && run.size > 0 && (run.offset | run.size) % page_size == 0) continue;
    return fmt::format("the policy bound a view to {} at offset {} of block {}, which {}",
                       format_counted(run.size, "byte"), run.offset, run.block,
                       inside ? fmt::format("are not whole pages of {} bytes", page_size)
                              : "has " + format_counted(block->size, "byte"));
  }
  return std::nullopt;
}

Checker::Fault Checker::check_destroy(ViewId id, uint32_t pool) const {
  const Views::View* view = ledger_.views().find(id);
  if (view == nullptr || view->pool != pool)
    return fmt::format("the policy destroyed view {}, which it does not hold", id);
  if (view->in_use)
    return fmt::format("the policy destroyed view {} with a live request in it", id);
  return std::nullopt;
}

std::string Checker::explain_misplacement(const Request& request, uint32_t pool,
                                          const Placement& placement) const {
  const Ledger::DeviceBlock* block = ledger_.find(placement.block);
  if (block == nullptr) return fmt::format("block {} is not held", placement.block);
  if (block->type != request.memory_type) {
    return fmt::format("block {} has memory type {}, and the request needs type {}",
                       placement.block, block->type, request.memory_type);
  }
  if (block->pool != pool) return fmt::format("block {} belongs to another pool", placement.block);
  if (placement.offset > block->size || request.size > block->size - placement.offset) {
    return fmt::format("{} at offset {} run past the end of block {}, which has {}",
                       format_counted(request.size, "byte"), placement.offset, placement.block,
                       format_counted(block->size, "byte"));
  }
  return fmt::format("offset {} in block {} is not aligned to {}", placement.offset,
                     placement.block, request.alignment);
}

Checker::Fault Checker::check_pair(uint64_t offset, const Range& range,
                                   const Ranges::value_type& neighbour) const {
  const auto& [other_offset, other] = neighbour;
  const uint64_t lower_end = std::min(range.end, other.end);
  const uint64_t upper_start = std::max(offset, other_offset);
  if (upper_start < lower_end) {
    return fmt::format("bytes {} to {} overlap bytes {} to {} of a live request ({})", offset,
                       range.end - 1, other_offset, other.end - 1, describe_(other.number));
  }
  if (range.optimal_image != other.optimal_image &&
      (lower_end - 1) / granularity_ == upper_start / granularity_) {
    return fmt::format(
        "it shares the {}-byte bufferImageGranularity page at offset {} with {} ({})", granularity_,
        upper_start / granularity_ * granularity_,
        other.optimal_image ? "an optimal image" : "a linear resource", describe_(other.number));
  }
  return std::nullopt;
}

Checker::Fault Checker::place_among_neighbours(uint32_t number, const Request& request,
                                               const Placement& placement) {
  Occupants& occupants = grow_to(live_by_block_, placement.block);
  const Range range{placement.offset + request.size, number, request.optimal_image};
  if (!occupants.several && occupants.only.end == 0) {
    occupants.only = range;
    occupants.only_offset = placement.offset;
    return std::nullopt;
  }
  if (!occupants.several) {
    occupants.several = std::make_unique<Ranges>();
    occupants.several->emplace(occupants.only_offset, std::exchange(occupants.only, {}));
  }
  // Live ranges are disjoint and each page holds one kind, so only the nearest neighbours matter.
  Ranges& live = *occupants.several;
  const auto above = live.lower_bound(placement.offset);
  if (above != live.begin()) {
    if (Fault fault = check_pair(placement.offset, range, *std::prev(above))) return fault;
  }
  if (above != live.end()) {
    if (Fault fault = check_pair(placement.offset, range, *above)) return fault;
  }
  live.emplace_hint(above, placement.offset, range);
  return std::nullopt;
}

void Checker::forget_range(BlockId block, uint64_t offset) {
  Occupants& occupants = live_by_block_[block];
  occupants.only.end = 0;
  if (occupants.several) occupants.several->erase(offset);
}

void Checker::forget(const Placement& placement, uint64_t size) {
  if (!placement.is_view()) [[likely]]
    return forget_range(placement.block, placement.offset);
  ledger_.views().find(placement.view())->for_each_piece(size, [&](const PageRun& piece) {
    forget_range(piece.block, piece.offset);
  });
}

Checker::Fault Checker::check_release(BlockId id, uint32_t pool) const {
  const Ledger::DeviceBlock* block = ledger_.find(id);
  if (block == nullptr || block->pool != pool) {
    return fmt::format("the policy released block {}, which it does not hold", id);
  }
  if (const std::optional<ViewId> view = ledger_.views().over(id))
    return fmt::format("the policy released block {} while view {} is bound to it", id, *view);
  if (block->live_requests == 0) return std::nullopt;
  std::string example;
  if (neighbours_) {
    const Occupants& occupants = live_by_block_[id];
    const Range& first = occupants.several ? occupants.several->begin()->second : occupants.only;
    example = fmt::format(" ({})", describe_(first.number));
  }
  return fmt::format("the policy released block {} with {} in it{}", id,
                     format_counted(block->live_requests, "live request"), example);
}

}  // namespace vkpool
