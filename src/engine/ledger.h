#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/compiler.h"
#include "core/result.h"
#include "core/slots.h"
#include "engine/counting.h"
#include "engine/replay_log.h"
#include "engine/views.h"
#include "vkpool/policy.h"

namespace vkpool {

/// Stands between the policies and the device. It counts every byte that crosses, and enforces the
/// device's limits, because drivers often accept what breaks them.
class Ledger {
 public:
  struct DeviceBlock {
    /// The size is 0 when no block has this id.
    uint64_t size = 0;
    /// What the block counts as in the figures: its size, or 0 if it is lazily allocated.
    uint64_t charged = 0;
    MemoryId memory = 0;
    uint32_t type = 0;
    /// The pool that acquired the block, or `kNone` for dedicated memory.
    uint32_t pool = kNone;
    uint32_t live_requests = 0;
  };

  Ledger(Device& device, uint64_t budget);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  Outcome<BlockId> acquire(uint32_t pool, uint32_t type, uint64_t size,
                           std::optional<ResourceId> dedicated_to = std::nullopt);
  void release(BlockId id);
  /// Returns null unless the block is held.
  const DeviceBlock* find(BlockId id) const {
    return id < blocks_.extent() && blocks_[id].size != 0 ? &blocks_[id] : nullptr;
  }
  void prefetch(BlockId id) const {
    if (id < blocks_.extent()) prefetch_address(&blocks_[id]);
  }
  /// All blocks have lower ids than this.
  BlockId block_limit() const { return blocks_.extent(); }

  /// `usage` is that of the view's buffer. The checker has already accepted the runs.
  Outcome<ViewId> bind_view(uint32_t pool, uint8_t view_class, uint64_t usage,
                            std::span<const PageRun> runs);
  void destroy_view(ViewId id) { views_.destroy(id); }
  const Views& views() const { return views_; }

  /// Pass null to stop logging.
  void log_to(ReplayLog* log) { log_ = log; }

  void begin_event(uint32_t index) {
    if (log_ != nullptr) ++log_->steps;
    event_ = index;
    acquired_in_event_ = false;
  }
  /// Counts a request as served. Of its `required` bytes, `live` were asked for.
  void occupy(const Placement& placement, uint64_t live, uint64_t required, bool steady);
  void vacate(const Placement& placement, uint64_t live, uint64_t required);

  /// Counts a block as in use by a request that starts in another, or as no longer so.
  void extend_into(BlockId id);
  void withdraw_from(BlockId id);

  uint64_t reserved_bytes() const { return figures_.final_reserved_bytes; }
  uint64_t idle_bytes() const { return idle_bytes_; }
  uint64_t block_count() const { return block_count_; }
  uint64_t live_requests() const { return figures_.final_live_requests; }
  MemoryUse memory_use(uint32_t type) const;
  uint64_t peak_lazy_bytes() const { return peak_lazy_bytes_; }
  Breakdown breakdown() const;
  Figures figures();

 private:
  std::optional<Failure> refusal(uint32_t heap, uint64_t size, bool lazy) const;
  void log_change(BlockId id, bool acquired);
  void occupy_view(ViewId id, uint64_t required, bool steady);
  void vacate_view(ViewId id, uint64_t required);
  /// A new peak's breakdown is taken once the request that caused it is placed, or else before the
  /// memory in use falls.
  void settle_peak() {
    if (peak_unsettled_) figures_.at_peak = breakdown();
    peak_unsettled_ = false;
  }

  Device& device_;
  const DeviceInfo& info_;
  uint64_t budget_;
  ReplayLog* log_ = nullptr;
  Slots<DeviceBlock> blocks_;
  Figures figures_;
  std::vector<uint64_t> heap_bytes_;
  uint64_t block_count_ = 0;
  uint64_t required_bytes_ = 0;
  uint64_t idle_bytes_ = 0;
  uint64_t lazy_bytes_ = 0;
  uint64_t peak_lazy_bytes_ = 0;
  uint32_t event_ = 0;
  bool acquired_in_event_ = false;
  bool peak_unsettled_ = false;
  Views views_;
};

inline void Ledger::extend_into(BlockId id) {
  DeviceBlock& block = blocks_[id];
  assert(block.size != 0);
  if (block.live_requests++ == 0) {
    idle_bytes_ -= block.charged;
    --figures_.available;
  }
}

inline void Ledger::occupy(const Placement& placement, uint64_t live, uint64_t required,
                           bool steady) {
  assert(live <= required);
  if (placement.is_view()) [[unlikely]] {
    occupy_view(placement.view(), required, steady);
  } else {
    extend_into(placement.block);
  }
  required_bytes_ += required;
  count_request(figures_, live, acquired_in_event_, steady);
  settle_peak();
}

inline void Ledger::withdraw_from(BlockId id) {
  settle_peak();
  DeviceBlock& block = blocks_[id];
  assert(block.live_requests > 0);
  if (--block.live_requests == 0) {
    idle_bytes_ += block.charged;
    ++figures_.available;
  }
}

inline void Ledger::vacate(const Placement& placement, uint64_t live, uint64_t required) {
  if (placement.is_view()) [[unlikely]] {
    vacate_view(placement.view(), required);
  } else {
    withdraw_from(placement.block);
  }
  required_bytes_ -= required;
  count_return(figures_, live);
}

}  // namespace vkpool
