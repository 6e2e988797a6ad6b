#include "engine/placer.h"

#include "core/result.h"
#include "engine/refusal.h"

namespace vkpool {

Placer::Placer(const Specs& specs, const PolicyFactory& policy, Device& device, uint64_t budget,
               bool check, Checker::DescribeRequest describe)
    : specs_(specs),
      device_(device),
      ledger_(device, budget),
      checker_(ledger_, device.info().limits.granularity, check, std::move(describe)),
      handles_(device),
      demands_(specs, device.info(), handles_),
      pools_(policy, device.info(), ledger_, checker_, handles_) {}

std::optional<Failure> Placer::place_otherwise(Held& held, uint32_t number,
                                               const Placement* planned) {
  const Demand& demand = demands_[held.spec];
  if (!demand.dedicated) {
    held.placement = *planned;
    return check(held, number, demand.request, pools_.pool_for(demand.request));
  }
  if (auto refusal = place_dedicated(held, demand.request))
    return planned != nullptr ? refusal : place_elsewhere(held, number, *refusal);
  return check(held, number, demand.request, kNone);
}

/// A request that only prefers its heap goes to the next best when that one is full.
std::optional<Failure> Placer::place_elsewhere(Held& held, uint32_t number,
                                               const Failure& failure) {
  const RequestSpec& wanted = specs_.specs[held.spec];
  if (failure.limit == "heap" && wanted.prefer != 0) {
    const Demand& demand = demands_[held.spec];
    Request request = demand.request;
    for (const uint32_t type : demands_.other_types(held.spec, wanted.memory)) {
      request.memory_type = type;
      auto again = find_room(held, request);
      if (!again) {
        ++fallback_requests_;
        held.spilled = true;
        spilled_bytes_ += held.live_bytes;
        peak_spilled_bytes_ = std::max(peak_spilled_bytes_, spilled_bytes_);
        return check(held, number, request, demand.dedicated ? kNone : pools_.pool_for(request));
      }
      if (is_fatal(again->status)) return again;
    }
  }
  return Failure{failure.status,
                 failure.message +
                     explain_refusal(failure, wanted, held.spec, demands_, ledger_, device_.info()),
                 failure.limit};
}

std::optional<Failure> Placer::find_room(Held& held, const Request& request) {
  if (demands_[held.spec].dedicated) return place_dedicated(held, request);
  const std::optional<Placement> placement = pools_.allocate(request);
  if (pools_.fault()) return pools_.fault();
  if (!placement) return pools_.refusal();
  held.placement = *placement;
  return std::nullopt;
}

/// Dedicated memory names its resource, so here the handle comes first.
std::optional<Failure> Placer::place_dedicated(Held& held, const Request& request) {
  if (auto failure =
          device_.has_handles() && held.handle == kNone ? create_handle(held) : std::nullopt)
    return failure;
  const Outcome<BlockId> block =
      ledger_.acquire(kNone, request.memory_type, request.size, held.handle);
  if (!block) return block.failure();
  held.placement = {*block};
  return std::nullopt;
}

std::optional<Failure> Placer::create_handle(Held& held) {
  const Outcome<ResourceId> handle =
      handles_.create(demands_[held.spec].description, demands_.resource_of(held.spec));
  if (!handle) return handle.failure();
  held.handle = *handle;
  return std::nullopt;
}

std::optional<Failure> Placer::bind(Held& held) {
  if (held.handle == kNone) {
    if (const auto cached = handles_.take(demands_[held.spec].description, held.placement)) {
      held.handle = *cached;
      return std::nullopt;
    }
    if (auto failure = create_handle(held)) return failure;
  }
  return device_.bind(held.handle, ledger_.find(held.placement.block)->memory,
                      held.placement.offset);
}

std::optional<Failure> Placer::clear() {
  pools_.clear();
  handles_.clear();
  return pools_.fault();
}

void Placer::discard_handle(Held& held) {
  if (held.handle != kNone) device_.destroy(std::exchange(held.handle, kNone));
}

}  // namespace vkpool
