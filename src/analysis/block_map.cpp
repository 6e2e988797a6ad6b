#include "analysis/block_map.h"

#include <algorithm>
#include <iterator>

#include "core/slots.h"

namespace vkpool {

bool BlockMap::Room::fits(const Request& request,
                          const std::function<bool(BlockId)>& usable) const {
  // Only alignment can spoil a hole that is large enough, and it rarely spoils many.
  constexpr int kMostTried = 64;
  auto hole = holes.rbegin();
  for (int tried = 0; hole != holes.rend() && tried < kMostTried; ++hole, ++tried) {
    const auto [size, block, offset] = *hole;
    if (size < request.size) break;
    if (usable && !usable(block)) continue;
    if (align_up(offset, request.alignment) + request.size <= offset + size) return true;
  }
  return false;
}

void BlockMap::acquire(const ReplayLog::Change& change, uint32_t event, uint32_t request) {
  BlockState& block = grow_to(blocks_, change.block);
  block = {change.size, change.pool, event, request};
  reserved_bytes_ += block.size;
  count_free(block, true);
  set_hole(change.block, 0, block.size, true);
}

void BlockMap::release(BlockId id) {
  BlockState& block = blocks_[id];
  reserved_bytes_ -= block.size;
  count_free(block, false);
  set_hole(id, 0, block.size, false);
  block = {};
}

void BlockMap::place(uint32_t request, const ReplayLog::Placed& placed, uint64_t size) {
  BlockState& block = blocks_[placed.block];
  count_free(block, false);
  const Position position =
      block.live.try_emplace({placed.offset, request}, placed.offset + size).first;
  const auto [begin, end] = gap_around(block, position);
  set_hole(placed.block, begin, end, false);
  set_hole(placed.block, begin, placed.offset, true);
  set_hole(placed.block, placed.offset + size, end, true);
  block.used_bytes += size;
  block.last_request = request;
  count_free(block, true);
}

void BlockMap::remove(uint32_t request, const ReplayLog::Placed& placed) {
  BlockState& block = blocks_[placed.block];
  count_free(block, false);
  const Position position = block.live.find({placed.offset, request});
  const auto [begin, end] = gap_around(block, position);
  set_hole(placed.block, begin, placed.offset, false);
  set_hole(placed.block, position->second, end, false);
  set_hole(placed.block, begin, end, true);
  block.used_bytes -= position->second - placed.offset;
  block.live.erase(position);
  count_free(block, true);
}

uint64_t BlockMap::stranded_bytes() const {
  uint64_t bytes = 0;
  for (const auto& [pool, room] : rooms_) bytes += room.stranded_bytes;
  return bytes;
}

uint32_t BlockMap::request_before(BlockId id, uint64_t offset) const {
  const auto& live = blocks_[id].live;
  const auto next = live.lower_bound({offset, 0});
  return next == live.begin() ? kNone : std::prev(next)->first.second;
}

uint64_t BlockMap::largest_hole(BlockId id) const {
  uint64_t largest = 0;
  uint64_t covered = 0;
  for (const auto& [start, end] : blocks_[id].live) {
    largest = std::max(largest, start.first - std::min(start.first, covered));
    covered = std::max(covered, end);
  }
  return std::max(largest, blocks_[id].size - covered);
}

std::pair<uint64_t, uint64_t> BlockMap::gap_around(const BlockState& block, Position position) {
  const auto next = std::next(position);
  return {position == block.live.begin() ? 0 : std::prev(position)->second,
          next == block.live.end() ? block.size : next->first.first};
}

void BlockMap::set_hole(BlockId id, uint64_t begin, uint64_t end, bool present) {
  if (begin >= end) return;
  auto& holes = rooms_[blocks_[id].pool].holes;
  if (present) {
    holes.emplace(end - begin, id, begin);
  } else {
    holes.erase({end - begin, id, begin});
  }
}

void BlockMap::count_free(const BlockState& block, bool present) {
  Room& room = rooms_[block.pool];
  uint64_t& total = block.live.empty() ? room.idle_bytes : room.stranded_bytes;
  total = present ? total + block.free_bytes() : total - block.free_bytes();
}

}  // namespace vkpool
