#pragma once

#include <absl/container/btree_map.h>

#include <cassert>
#include <optional>

#include "engine/binder.h"
#include "engine/checker.h"
#include "engine/pools.h"

namespace vkpool {

/// Owns the whole life of a request, in a replay and in an application's Pool alike: `allocate`,
/// then `retire` when the program returns it, then `complete` when the device has finished with it.
class Placer {
 public:
  struct Order {
    /// The spec must already be resolved.
    uint32_t spec = 0;
    /// Messages name the request by this number.
    uint32_t number = 0;
    /// True if the request comes after the warm-up.
    bool steady = false;
    /// If it is set, the request goes there and the policy is not asked.
    const Placement* planned = nullptr;
  };

  /// A request whose resource, if it has one, the caller makes and binds.
  struct UnboundOrder {
    /// If it is `separate`, it is sure to get memory that is dedicated to `kCallersResource`.
    Request wanted;
    uint64_t live_bytes = 0;
    /// If this is not 0, no policy is asked, and the request gets dedicated memory of this size.
    uint64_t dedicated_size = 0;
    uint32_t number = 0;
    bool steady = false;
  };

  Placer(const Specs& specs, const PolicyFactory& policy, Device& device, uint64_t budget,
         bool check, Checker::DescribeRequest describe);

  /// Places, checks, binds and counts a request. On a device with handles, `prepare()` runs after
  /// the bind and may fail too. After a failure the request is either empty or placed.
  template <typename Prepare>
  std::optional<Failure> allocate(Suballocation& request, const Order& order, Prepare prepare);
  /// Places, checks and counts a request, in its own memory type only.
  std::optional<Failure> allocate_unbound(Suballocation& request, const UnboundOrder& order);
  /// Its memory stays in use, and is counted as live, until `complete`.
  void retire(Suballocation& request) {
    if (request.state == Suballocation::State::placed) [[unlikely]]
      count_as_live(request);
    assert(request.state == Suballocation::State::live);
    request.state = Suballocation::State::retired;
    ++retired_requests_;
  }
  /// Gives the request's memory back. This and the next two return the policy's fault, if any.
  std::optional<Failure> complete(Suballocation& request);
  std::optional<Failure> clear();
  std::optional<Failure> begin_phase() {
    pools_.begin_phase();
    return pools_.fault();
  }

  /// Destroys the handle of a request that is still there when the placer ends.
  void abandon(Suballocation& request) { binder_.destroy(request); }
  /// Starts the spec numbers anew. The caller sets the spec of every held request to `kNone`.
  void forget_specs() {
    handles_.clear();
    resolver_.forget();
  }

  /// Returns the memory of a request that is in a view or spans blocks.
  std::vector<PageRun> pieces_of(const Suballocation& request) const;

  Ledger& ledger() { return ledger_; }
  HandleCache& handles() { return handles_; }
  SpecResolver& resolver() { return resolver_; }
  Pools& pools() { return pools_; }
  uint64_t retired_requests() const { return retired_requests_; }
  uint64_t fallback_requests() const { return fallback_requests_; }
  uint64_t peak_spilled_bytes() const { return peak_spilled_bytes_; }

 private:
  std::optional<Failure> place(Suballocation& request, const Order& order);
  /// Serves a request that has a plan, or whose memory must be told about its resource.
  std::optional<Failure> place_specially(Suballocation& request, const Order& order);
  /// Takes memory of the wanted type, from a policy or not, and sets the request's pool.
  std::optional<Failure> take(Suballocation& request, const Request& wanted);
  /// If a heap is full, tries the others that have the required properties.
  std::optional<Failure> spill_or_explain(Suballocation& request, uint32_t number,
                                          const Failure& refusal);
  std::optional<Failure> take_from_pool(Suballocation& request, const Request& wanted);
  std::optional<Failure> take_dedicated(Suballocation& request, const Request& wanted);
  [[gnu::always_inline]] std::optional<Failure> check(Suballocation& request, uint32_t number,
                                                      const Request& wanted, uint32_t pool) {
    request.pool = pool;
    if (!pools_.further_blocks().empty()) [[unlikely]]
      return check_across_blocks(request, number, wanted);
    const Checker::Fault fault = checker_.place(number, wanted, pool, request.placement);
    if (fault) [[unlikely]]
      return Failure{Status::corrupt, "illegal placement: " + *fault};
    return std::nullopt;
  }
  std::optional<Failure> check_across_blocks(Suballocation& request, uint32_t number,
                                             Request wanted);
  /// Undoes what only a spilled request, or one that spans blocks, has done.
  void complete_specially(Suballocation& request);
  void count_as_spilled(Suballocation& request);
  void count_as_live(Suballocation& request) {
    ledger_.occupy(request.placement, request.live_bytes, request.required_bytes, request.steady);
    request.state = Suballocation::State::live;
  }

  Device& device_;
  const bool has_handles_;
  uint64_t retired_requests_ = 0;
  uint64_t fallback_requests_ = 0;
  uint64_t spilled_bytes_ = 0;
  uint64_t peak_spilled_bytes_ = 0;
  /// Keyed by where the request starts.
  absl::btree_map<std::pair<BlockId, uint64_t>, std::vector<BlockId>> further_blocks_;
  // The order matters: pools are destroyed before handles, and handles before their memory.
  Ledger ledger_;
  Checker checker_;
  HandleCache handles_;
  SpecResolver resolver_;
  Binder binder_;
  Pools pools_;
};

template <typename Prepare>
[[gnu::always_inline]] inline std::optional<Failure> Placer::allocate(Suballocation& request,
                                                                      const Order& order,
                                                                      Prepare prepare) {
  assert(request.state == Suballocation::State::empty && request.handle == kNone);
  if (auto failure = place(request, order)) [[unlikely]] {
    binder_.destroy(request);
    return failure;
  }
  if (has_handles_) {
    request.state = Suballocation::State::placed;
    if (auto failure = binder_.bind(request)) {
      binder_.destroy(request);
      return failure;
    }
    if (auto failure = prepare()) return failure;
  }
  count_as_live(request);
  return std::nullopt;
}

[[gnu::always_inline]] inline std::optional<Failure> Placer::place(Suballocation& request,
                                                                   const Order& order) {
  const ResolvedSpec& resolved = resolver_[order.spec];
  assert(resolved.description != kNone);
  request.live_bytes = resolved.live_bytes;
  request.required_bytes = resolved.request.size;
  request.spec = order.spec;
  request.steady = order.steady;
  request.planned = order.planned != nullptr;
  if (order.planned != nullptr || !resolved.plain) [[unlikely]]
    return place_specially(request, Order(order));
  const std::optional<Placement> placement = pools_.allocate(resolved.request);
  if (pools_.fault()) [[unlikely]]
    return pools_.fault();
  if (!placement) [[unlikely]]
    return spill_or_explain(request, order.number, pools_.refusal());
  // The placement is copied field by field, because one wide load would wait for the policy's
  // narrow stores.
  request.placement = {placement->block, placement->offset, placement->token};
  return check(request, order.number, resolved.request, pools_.pool_for(resolved.request));
}

[[gnu::always_inline]] inline std::optional<Failure> Placer::complete(Suballocation& request) {
  assert(request.state == Suballocation::State::retired);
  request.state = Suballocation::State::empty;
  --retired_requests_;
  binder_.recycle(request);
  if (request.spilled || request.spans_blocks) [[unlikely]]
    complete_specially(request);
  checker_.remove(request.placement, request.required_bytes);
  ledger_.vacate(request.placement, request.live_bytes, request.required_bytes);
  if (request.pool == kNone) [[unlikely]] {
    handles_.evict(request.placement.block);
    ledger_.release(request.placement.block);
  } else if (!request.planned) {
    pools_.deallocate(request.pool, request.placement);
  }
  if (pools_.fault()) [[unlikely]]
    return pools_.fault();
  return std::nullopt;
}

}  // namespace vkpool
