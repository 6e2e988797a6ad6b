#pragma once

#include <absl/container/btree_set.h>

#include <functional>
#include <utility>
#include <vector>

#include "core/slots.h"
#include "vkpool/policy.h"

namespace vkpool {

/// A backing for two allocators in one pool. Once `share` is called, a block that one releases is
/// kept as a spare for either, and goes back to the device only to keep the peak from rising.
class SharedBlocks final : public Backing {
 public:
  explicit SharedBlocks(Backing& backing) : backing_(backing) {}

  void share() { sharing_ = true; }
  /// Called when a new block would raise the peak, so that the other allocator can release its own.
  std::function<void()> before_new_peak;

  bool would_raise_peak(uint64_t size) const { return held_ + size > peak_; }
  /// Returns 0 if there is no spare.
  uint64_t smallest_spare() const { return spares_.empty() ? 0 : spares_.begin()->first; }
  void release_spares() {
    while (!spares_.empty()) release_smallest_spare();
  }

  std::optional<BlockId> acquire(uint64_t size) override {
    if (before_new_peak && would_raise_peak(size)) before_new_peak();
    const auto spare = spares_.lower_bound({size, 0});
    if (spare != spares_.end() && spare->first / 2 <= size)
      return spares_.extract(spare).value().second;
    return acquire_new(size, /*dedicated=*/false);
  }

  std::optional<BlockId> acquire_dedicated(uint64_t size) override {
    if (before_new_peak && would_raise_peak(size)) before_new_peak();
    return acquire_new(size, /*dedicated=*/true);
  }

  void release(BlockId id) override {
    if (!sharing_ || blocks_[id].dedicated) return release_to_device(id);
    spares_.emplace(blocks_[id].size, id);
  }

  void clear_other_pools() override { backing_.clear_other_pools(); }
  void refuse(std::string reason) override { backing_.refuse(std::move(reason)); }
  const DeviceLimits& limits() const override { return backing_.limits(); }
  MemoryUse memory_use() const override { return backing_.memory_use(); }

 private:
  /// Stopping at twice the peak keeps all that is ever allocated within three times the peak.
  static constexpr uint64_t kReleaseAllowance = 2;

  struct Block {
    uint64_t size = 0;
    bool dedicated = false;
  };

  std::optional<BlockId> acquire_new(uint64_t size, bool dedicated) {
    while (!spares_.empty() && would_raise_peak(size) &&
           (traded_ + smallest_spare()) / kReleaseAllowance <= peak_) {
      traded_ += smallest_spare();
      release_smallest_spare();
    }
    const auto ask = [&] {
      return dedicated ? backing_.acquire_dedicated(size) : backing_.acquire(size);
    };
    std::optional<BlockId> id = ask();
    if (!id && !spares_.empty()) {
      release_spares();
      id = ask();
    }
    if (!id) return std::nullopt;
    grow_to(blocks_, *id) = {size, dedicated};
    peak_ = std::max(peak_, held_ += size);
    return id;
  }

  void release_smallest_spare() {
    release_to_device(spares_.extract(spares_.begin()).value().second);
  }

  void release_to_device(BlockId id) {
    held_ -= blocks_[id].size;
    backing_.release(id);
  }

  Backing& backing_;
  bool sharing_ = false;
  std::vector<Block> blocks_;
  absl::btree_set<std::pair<uint64_t, BlockId>> spares_;
  uint64_t held_ = 0;
  uint64_t peak_ = 0;
  uint64_t traded_ = 0;
};

}  // namespace vkpool
