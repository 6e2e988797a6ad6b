#include "engine/placer.h"

#include "core/result.h"
#include "engine/refusal.h"

namespace vkpool {

Placer::Placer(const Specs& specs, const PolicyFactory& policy, Device& device, uint64_t budget,
               bool check, Checker::DescribeRequest describe)
    : specs_(specs),
      device_(device),
      has_handles_(device.has_handles()),
      ledger_(device, budget),
      checker_(ledger_, device.info().limits.granularity, check, std::move(describe)),
      handles_(device),
      resolver_(specs, device.info(), handles_),
      binder_(device, ledger_, handles_, resolver_),
      pools_(policy, device.info(), ledger_, checker_, handles_) {}

std::optional<Failure> Placer::place_without_policy(Suballocation& request, const Order& order) {
  const ResolvedSpec& resolved = resolver_[request.spec];
  if (!resolved.dedicated) {
    request.placement = *order.planned;
    return check(request, order.number, resolved.request, pools_.pool_for(resolved.request));
  }
  if (auto refusal = take_dedicated(request, resolved.request))
    return request.planned ? refusal : spill_or_explain(request, order.number, *refusal);
  return check(request, order.number, resolved.request, kNone);
}

std::optional<Failure> Placer::spill_or_explain(Suballocation& request, uint32_t number,
                                                const Failure& refusal) {
  const RequestSpec& spec = specs_.specs[request.spec];
  if (refusal.refused_by() == RefusedBy::heap && spec.prefer != 0) {
    const ResolvedSpec& resolved = resolver_[request.spec];
    Request wanted = resolved.request;
    for (const uint32_t type : resolver_.other_types(request.spec, spec.memory)) {
      wanted.memory_type = type;
      auto failure =
          resolved.dedicated ? take_dedicated(request, wanted) : take_from_pool(request, wanted);
      if (!failure) {
        ++fallback_requests_;
        request.spilled = true;
        spilled_bytes_ += request.live_bytes;
        peak_spilled_bytes_ = std::max(peak_spilled_bytes_, spilled_bytes_);
        return check(request, number, wanted, resolved.dedicated ? kNone : pools_.pool_for(wanted));
      }
      if (is_fatal(failure->status)) return failure;
    }
  }
  Failure explained = refusal;
  explained.message +=
      explain_refusal(refusal, spec, request.spec, resolver_, ledger_, device_.info());
  return explained;
}

std::optional<Failure> Placer::take_from_pool(Suballocation& request, const Request& wanted) {
  const std::optional<Placement> placement = pools_.allocate(wanted);
  if (pools_.fault()) return pools_.fault();
  if (!placement) return pools_.refusal();
  request.placement = *placement;
  return std::nullopt;
}

std::optional<Failure> Placer::take_dedicated(Suballocation& request, const Request& wanted) {
  // A dedicated allocation names its resource, so here the handle comes before the memory.
  if (auto failure = has_handles_ ? binder_.create(request) : std::nullopt) return failure;
  const Outcome<BlockId> block =
      ledger_.acquire(kNone, wanted.memory_type, wanted.size, request.handle);
  if (!block) return block.failure();
  request.placement = {*block};
  return std::nullopt;
}

std::optional<Failure> Placer::clear() {
  pools_.clear();
  handles_.clear();
  return pools_.fault();
}

}  // namespace vkpool
