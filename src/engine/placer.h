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
    /// The demands must have resolved it.
    uint32_t spec = 0;
    ResourceId handle = kNone;
    uint32_t pool = kNone;
  };

  Placer(const Specs& specs, const PolicyFactory& policy, Device& device, uint64_t budget,
         bool check, Checker::DescribeRequest describe);

  /// With a `planned` place the policy is not asked, here or in `take_back`.
  std::optional<Failure> place(Held& held, uint32_t number, const Placement* planned = nullptr);
  std::optional<Failure> bind(Held& held);
  void occupy(const Held& held, bool steady) {
    const Demand& demand = demands_[held.spec];
    ledger_.occupy(held.placement.block, demand.live_bytes, demand.request.size, steady);
  }
  /// This and `clear` give a policy's fault.
  std::optional<Failure> take_back(Held& held, bool planned = false);
  std::optional<Failure> clear();
  /// For one that failed on its way, or is still live at the end.
  void discard_handle(Held& held);

  Ledger& ledger() { return ledger_; }
  HandleCache& handles() { return handles_; }
  Demands& demands() { return demands_; }
  Pools& pools() { return pools_; }
  uint64_t fallback_requests() const { return fallback_requests_; }

 private:
  std::optional<Failure> find_room(Held& held, const Request& request);
  std::optional<Failure> find_room_elsewhere(Held& held, Request& request, const Failure& failure);
  std::optional<Failure> place_dedicated(Held& held, const Request& request);
  std::optional<Failure> create_handle(Held& held);

  const Specs& specs_;
  Device& device_;
  uint64_t fallback_requests_ = 0;
  // In this order, so that pools go before handles and handles before their memory.
  Ledger ledger_;
  Checker checker_;
  HandleCache handles_;
  Demands demands_;
  Pools pools_;
};

}  // namespace vkpool
