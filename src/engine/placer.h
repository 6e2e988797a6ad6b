#pragma once

#include <optional>

#include "engine/checker.h"
#include "engine/demands.h"
#include "engine/handle_cache.h"
#include "engine/ledger.h"
#include "engine/pools.h"

namespace vkpool {

/// Takes one request at a time through policy, checker, device and ledger. A replay and an
/// application's Pool both run on it.
class Placer {
 public:
  /// A request on its way: `place`, `bind` on a device with handles, `occupy`, `take_back`.
  struct Held {
    Placement placement;
    /// Copied from its demand, which would be another cache miss at its return.
    uint64_t live_bytes = 0;
    uint64_t required_bytes = 0;
    /// The demands must have resolved it.
    uint32_t spec = 0;
    ResourceId handle = kNone;
    /// `kNone` for dedicated memory.
    uint32_t pool = kNone;
    /// It is in another heap than it preferred.
    bool spilled = false;
  };

  Placer(const Specs& specs, const PolicyFactory& policy, Device& device, uint64_t budget,
         bool check, Checker::DescribeRequest describe);

  /// With a `planned` place the policy is not asked, here or in `take_back`.
  std::optional<Failure> place(Held& held, uint32_t number, const Placement* planned = nullptr);
  std::optional<Failure> bind(Held& held);
  void occupy(const Held& held, bool steady) {
    ledger_.occupy(held.placement.block, held.live_bytes, held.required_bytes, steady);
  }
  /// This and `clear` give a policy's fault.
  std::optional<Failure> take_back(Held& held, bool planned = false);
  std::optional<Failure> clear();
  /// Spec numbers start anew. The caller sets the spec of all that is held to `kNone`.
  void forget_specs() {
    handles_.clear();
    demands_.forget();
  }
  /// For one that failed on its way, or is still live at the end.
  void discard_handle(Held& held);

  Ledger& ledger() { return ledger_; }
  HandleCache& handles() { return handles_; }
  Demands& demands() { return demands_; }
  Pools& pools() { return pools_; }
  uint64_t fallback_requests() const { return fallback_requests_; }
  uint64_t peak_spilled_bytes() const { return peak_spilled_bytes_; }

 private:
  std::optional<Failure> place_otherwise(Held& held, uint32_t number, const Placement* planned);
  std::optional<Failure> check(Held& held, uint32_t number, const Request& request, uint32_t pool) {
    held.pool = pool;
    const Checker::Fault fault = checker_.place(number, request, pool, held.placement);
    if (fault) [[unlikely]]
      return Failure{Status::corrupt, "illegal placement: " + *fault};
    return std::nullopt;
  }
  std::optional<Failure> find_room(Held& held, const Request& request);
  std::optional<Failure> place_elsewhere(Held& held, uint32_t number, const Failure& failure);
  std::optional<Failure> place_dedicated(Held& held, const Request& request);
  std::optional<Failure> create_handle(Held& held);

  const Specs& specs_;
  Device& device_;
  uint64_t fallback_requests_ = 0;
  uint64_t spilled_bytes_ = 0;
  uint64_t peak_spilled_bytes_ = 0;
  // In this order, so that pools go before handles and handles before their memory.
  Ledger ledger_;
  Checker checker_;
  HandleCache handles_;
  Demands demands_;
  Pools pools_;
};

[[gnu::always_inline]] inline std::optional<Failure> Placer::place(Held& held, uint32_t number,
                                                                   const Placement* planned) {
  const Demand& demand = demands_[held.spec];
  held.live_bytes = demand.live_bytes;
  held.required_bytes = demand.request.size;
  if (planned != nullptr || demand.dedicated) [[unlikely]]
    return place_otherwise(held, number, planned);
  const std::optional<Placement> placement = pools_.allocate(demand.request);
  if (pools_.fault()) [[unlikely]]
    return pools_.fault();
  if (!placement) [[unlikely]]
    return place_elsewhere(held, number, pools_.refusal());
  // By field: one wide load would have to wait for the policy's narrow stores.
  held.placement = {placement->block, placement->offset, placement->token};
  return check(held, number, demand.request, pools_.pool_for(demand.request));
}

[[gnu::always_inline]] inline std::optional<Failure> Placer::take_back(Held& held, bool planned) {
  if (held.spec == kNone) [[unlikely]]
    discard_handle(held);
  if (held.handle != kNone)
    handles_.keep(demands_[held.spec].description, held.placement,
                  std::exchange(held.handle, kNone));
  if (held.spilled) [[unlikely]] {
    spilled_bytes_ -= held.live_bytes;
    held.spilled = false;
  }
  checker_.remove(held.placement);
  ledger_.vacate(held.placement.block, held.live_bytes, held.required_bytes);
  if (held.pool == kNone) [[unlikely]] {
    handles_.evict(held.placement.block);
    ledger_.release(held.placement.block);
  } else if (!planned) {
    pools_.deallocate(held.pool, held.placement);
  }
  if (pools_.fault()) [[unlikely]]
    return pools_.fault();
  return std::nullopt;
}

}  // namespace vkpool
