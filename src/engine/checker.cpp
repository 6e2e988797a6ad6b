#include "engine/checker.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/units.h"

namespace vkpool {

Checker::Checker(const Ledger& ledger, uint64_t granularity, bool neighbours,
                 DescribeRequest describe)
    : ledger_(ledger),
      granularity_(granularity),
      neighbours_(neighbours),
      describe_(std::move(describe)) {}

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

void Checker::forget(const Placement& placement) {
  Occupants& occupants = live_by_block_[placement.block];
  occupants.only.end = 0;
  if (occupants.several) occupants.several->erase(placement.offset);
}

Checker::Fault Checker::check_release(BlockId id, uint32_t pool) const {
  const Ledger::DeviceBlock* block = ledger_.find(id);
  if (block == nullptr || block->pool != pool) {
    return fmt::format("the policy released block {}, which it does not hold", id);
  }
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
