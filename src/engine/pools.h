#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/prefetcher.h"
#include "engine/checker.h"
#include "engine/handle_cache.h"
#include "engine/ledger.h"
#include "vkpool/policy.h"

namespace vkpool {

/// The instances of one policy: one for each memory type and, where granularity demands it,
/// another for optimal images. It connects them to the ledger and times them.
class Pools {
 public:
  Pools(const PolicyFactory& factory, const DeviceInfo& device, Ledger& ledger, Checker& checker,
        HandleCache& handles, const SpecResolver& resolver);
  ~Pools();

  static uint32_t first_pool_of(uint32_t memory_type) { return memory_type * 2; }
  uint32_t pool_for(const Request& request) const {
    return first_pool_of(request.memory_type) + (images_apart_ && request.optimal_image ? 1 : 0);
  }

  /// Returns std::nullopt on failure, and `refusal` then says why.
  std::optional<Placement> allocate(const Request& request) {
    Policy* policy = ready_[pool_for(request)];
    if (policy == nullptr || timing_weight_ != 0 || refusal_) [[unlikely]]
      return allocate_in_full(request);
    return policy->allocate(request);
  }
  void deallocate(uint32_t pool, const Placement& placement) {
    if (timing_weight_ != 0) [[unlikely]]
      return deallocate_timed(pool, placement);
    ready_[pool]->deallocate(placement);
  }
  void prefetch(const Request& request, const Placement& returned) const {
    if (prefetcher_ != nullptr) prefetcher_->prefetch(request, returned);
  }
  void clear();
  void begin_phase();
  /// Names the resource that `acquire_dedicated` is for, or none.
  void dedicate_to(std::optional<ResourceId> resource, uint64_t size = 0) {
    dedicated_to_ = resource;
    dedicated_size_ = size;
    dedicated_block_.reset();
  }
  /// The block that has been dedicated to that resource, if any.
  std::optional<BlockId> dedicated_block() const { return dedicated_block_; }

  /// The further blocks of the request that was just placed. The caller empties it.
  std::vector<BlockId>& further_blocks() { return further_blocks_; }

  /// True once a policy has asked for sparse binding, whether or not it got it.
  bool asked_for_sparse() const { return asked_for_sparse_; }

  Failure refusal() const;
  /// Returns the illegal call or lost device, if any, that ends the replay whatever the policy
  /// does.
  const std::optional<Failure>& fault() const { return fault_; }

  /// The calls that follow are timed and count `weight` times; 0 stops the clock.
  void set_timing_weight(uint32_t weight) { timing_weight_ = weight; }
  double policy_seconds() const { return policy_seconds_; }

 private:
  class Pool;
  class Timed;

  std::optional<Placement> allocate_in_full(const Request& request);
  void deallocate_timed(uint32_t pool, const Placement& placement);

  const PolicyFactory& factory_;
  const DeviceInfo& device_;
  Ledger& ledger_;
  Checker& checker_;
  HandleCache& handles_;
  const SpecResolver& resolver_;
  bool images_apart_;
  bool asked_for_sparse_ = false;
  std::optional<ResourceId> dedicated_to_;
  uint64_t dedicated_size_ = 0;
  std::optional<BlockId> dedicated_block_;
  std::vector<BlockId> further_blocks_;
  std::vector<PhaseListener*> listeners_;
  /// This is the first pool, which for most traces is the only one.
  Prefetcher* prefetcher_ = nullptr;
  std::optional<Failure> refusal_;
  std::optional<Failure> fault_;
  uint32_t timing_weight_ = 0;
  double policy_seconds_ = 0;
  /// The policy of each pool that exists.
  std::vector<Policy*> ready_;
  // This member comes last, because a policy may release blocks as it is destroyed.
  std::vector<std::unique_ptr<Pool>> pools_;
};

}  // namespace vkpool
