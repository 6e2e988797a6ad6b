#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "engine/replay_log.h"

namespace vkpool {

/// The blocks that a policy holds at one moment, with what is live in them and the holes between.
class BlockMap {
 public:
  struct BlockState {
    /// The size is 0 when no block has this id.
    uint64_t size = 0;
    uint32_t pool = kNone;
    uint32_t acquired_event = 0;
    /// The request last placed in this block, or else the request that the block was acquired for.
    uint32_t last_request = kNone;
    uint64_t used_bytes = 0;
    /// Maps (offset, request) to the end offset. The request is in the key because --no-check
    /// allows overlaps.
    absl::btree_map<std::pair<uint64_t, uint32_t>, uint64_t> live;

    uint64_t free_bytes() const { return size - std::min(size, used_bytes); }
  };

  /// The free memory of one pool.
  struct Room {
    uint64_t stranded_bytes = 0;
    uint64_t idle_bytes = 0;
    /// Each hole is (size, block, offset). An idle block counts as one hole.
    absl::btree_set<std::tuple<uint64_t, BlockId, uint64_t>> holes;

    uint64_t largest_hole() const { return holes.empty() ? 0 : std::get<0>(*holes.rbegin()); }
    /// Only blocks that `usable` accepts count.
    bool fits(const Request& request, const std::function<bool(BlockId)>& usable = nullptr) const;
  };

  void acquire(const ReplayLog::Change& change, uint32_t event, uint32_t request);
  void release(BlockId id);
  void place(uint32_t request, const ReplayLog::Placed& placed, uint64_t size);
  void remove(uint32_t request, const ReplayLog::Placed& placed);

  /// Indexed by block id, including vacant ids.
  const std::vector<BlockState>& blocks() const { return blocks_; }
  const Room& room(uint32_t pool) { return rooms_[pool]; }
  uint64_t reserved_bytes() const { return reserved_bytes_; }
  uint64_t stranded_bytes() const;
  uint64_t largest_hole(BlockId id) const;
  /// The request that ends where a hole begins; `kNone` at the start of a block.
  uint32_t request_before(BlockId id, uint64_t offset) const;

 private:
  using Position = decltype(BlockState::live)::const_iterator;

  /// The free range that holds, or would hold, the entry at `position`.
  static std::pair<uint64_t, uint64_t> gap_around(const BlockState& block, Position position);
  void set_hole(BlockId id, uint64_t begin, uint64_t end, bool present);
  /// Adds the block's free bytes to its room's totals, or takes them off.
  void count_free(const BlockState& block, bool present);

  std::vector<BlockState> blocks_;
  absl::flat_hash_map<uint32_t, Room> rooms_;
  uint64_t reserved_bytes_ = 0;
};

}  // namespace vkpool
