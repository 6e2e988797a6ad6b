#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>

#include "backend/named_policy.h"
#include "engine/placer.h"
#include "library/deferred_returns.h"
#include "library/filler.h"
#include "library/pool_recorder.h"
#include "vulkan/vulkan_device.h"

namespace vkpool {

/// Implements Pool. It uses the same placer as a replay, so replaying its trace gives the same
/// figures. Its methods throw.
class PoolState {
 public:
  PoolState(const PoolOptions& options, const SparseBinding& sparse, const NamedPolicy& policy);
  PoolState(const PoolState&) = delete;
  PoolState& operator=(const PoolState&) = delete;
  ~PoolState();

  Allocation allocate(RawEvent event);
  void give_back(const Allocation& allocation, const After& after);
  uint64_t collect();
  void clear();
  void finish_fills() { filler_->finish(); }
  void synchronise(const Allocation& allocation, bool to_device);
  void use(const std::vector<std::reference_wrapper<const Allocation>>& allocations);
  void mark(std::string_view name);
  Figures statistics();
  std::optional<BindFigures> bind_statistics();
  void end_recording();

 private:
  struct Live {
    Suballocation memory;
    Filler::Ticket fill = 0;
  };

  /// Takes the lock, and throws the failure that ended the pool's use, if there was one.
  std::unique_lock<std::mutex> lock_usable();
  void forget_specs();
  uint32_t intern(const RawEvent& event);
  /// Asks the driver about an image whose format is newer than vkpool.
  uint64_t required_size(const RawEvent& event);
  Allocation place(RawEvent& event);
  [[noreturn]] void refuse(uint32_t spec, Failure failure, bool cleared);
  Allocation describe(const Live& live, uint64_t id);
  /// Call this without the lock.
  void bind_view(ResourceId id, const Resource& view);
  void fill(Allocation& allocation, const Resource& resource, const Pattern& pattern, bool asked);
  Live& find(const Allocation& allocation);
  void complete_once_filled(uint64_t id);
  void complete_ready();
  void begin_event(const RawEvent& event);
  void stop_on(const std::optional<Failure>& fault);

  const uint64_t number_;
  const PolicyFactory policy_;
  // The hooks are never called under this lock, because the application may hold its queue's lock
  // while it gives memory back.
  std::mutex own_mutex_;
  std::mutex& mutex_;
  Host host_;
  std::unique_ptr<VulkanDevice> device_;
  Specs specs_;
  absl::flat_hash_map<RequestSpec, uint32_t> spec_numbers_;
  Interner<uint64_t> streams_;
  std::optional<Placer> placer_;
  std::optional<Filler> filler_;
  DeferredReturns deferred_;
  /// Returns that wait only for their own fill.
  absl::btree_multimap<Filler::Ticket, uint64_t> being_filled_;
  absl::flat_hash_map<uint64_t, Live> live_;
  uint64_t requests_ = 0;
  uint64_t phases_ = 0;
  uint32_t events_ = 0;
  /// Holds the policy's fault or the lost device that made the pool unusable.
  std::optional<Failure> ended_by_;
  PoolRecorder recorder_;
};

}  // namespace vkpool
