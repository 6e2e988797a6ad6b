#include "advice/survival.h"

#include <algorithm>
#include <array>

#include "advice/choice.h"
#include "advice/derived_trace.h"
#include "core/units.h"
#include "engine/replay.h"
#include "policy/registry.h"
#include "policy/torch/model.h"
#include "sim/sim_device.h"

namespace vkpool {
namespace {

/// PyTorch asks the driver for up to this much more than a request needs. If still more was free,
/// something else refused it, such as set_per_process_memory_fraction().
constexpr uint64_t kTorchSlack = 22 * kMB;
/// The mildest setting comes first, because a lower split limit costs more calls to the driver.
constexpr auto kTorchSettings = std::to_array<const char*>(
    {"max_split_size_mb=512", "max_split_size_mb=256", "max_split_size_mb=128",
     "max_split_size_mb=64", "max_split_size_mb=32", "roundup_power2_divisions=16",
     "roundup_power2_divisions=4", "max_split_size_mb=128,roundup_power2_divisions=4"});

}  // namespace

Survival situation_of(const Trace& trace, std::optional<uint64_t> budget) {
  const RefusedRequest& refused = trace.refused.value();
  Survival survival{.later_requests = trace.requests.size()};
  uint64_t reserved = 0;
  for (uint32_t step = 0; step < refused.step; ++step) {
    const Event& event = trace.events[step];
    if (event.op == Op::alloc) {
      survival.live_bytes += trace.spec_of(event.subject).bytes;
      --survival.later_requests;
    }
    if (event.op == Op::give_back) survival.live_bytes -= trace.spec_of(event.subject).bytes;
    if (event.op == Op::reserve) reserved += trace.reservations[event.subject];
    if (event.op == Op::release) reserved -= trace.reservations[event.subject];
  }
  if (refused.held) reserved = std::max(reserved, refused.held->reserved_bytes);
  reserved = std::min(reserved, kMaxSize);
  survival.device_had_room = refused.device_free_bytes >= refused.size + kTorchSlack;
  // If an assumed pool has a hole for the refused request, the assumption must be wrong.
  const bool knows_held =
      refused.held && (!refused.held->assumed || refused.held->largest_hole < refused.size);
  if (budget) {
    survival.limit = Survival::Limit::budget;
    survival.limit_bytes = *budget;
  } else if (refused.device_free_bytes && !survival.device_had_room) {
    survival.limit = Survival::Limit::recorded;
    survival.limit_bytes = reserved + *refused.device_free_bytes;
  } else if (knows_held && refused.size > 0) {
    survival.limit = Survival::Limit::upper_bound;
    survival.limit_bytes = reserved + refused.size - 1;
  }
  return survival;
}

Trace up_to_refusal(const Trace& trace) {
  const RefusedRequest& refused = trace.refused.value();
  DerivedTrace derived(trace, refused.step);
  derived.request(
      derived.add_spec({.bytes = refused.size, .size = refused.size, .stream = refused.stream}));
  return std::move(derived).finish();
}

Survival try_to_survive(const Trace& trace, std::optional<uint64_t> budget,
                        const std::vector<Contender>& contenders) {
  const RefusedRequest& refused = trace.refused.value();
  Survival survival = situation_of(trace, budget);
  if (survival.limit == Survival::Limit::unknown || refused.size == 0 ||
      survival.is_hopeless(refused.size))
    return survival;

  const Trace attempt = up_to_refusal(trace);
  const auto run = [&](const std::string& name, const PolicyFactory& policy) {
    SimDevice device;
    const Result result = replay(
        attempt, trace.torch && is_torch_model(name) ? torch_model_for(name, *trace.torch) : policy,
        device, {.budget = survival.limit_bytes});
    return Survival::Attempt{name, !result.failure, cost_of(result).churning > 0,
                             result.figures.peak_reserved_bytes, result.uses_sparse()};
  };
  const auto run_named = [&](const std::string& name) { return run(name, parse_policy(name)); };

  // Other allocators would share the memory of private pools, which a CUDA graph must keep.
  if (!trace.torch || trace.torch->private_streams.empty()) {
    for (const Contender& contender : contenders)
      survival.attempts.push_back(run(contender.name, contender.factory));
    for (const PolicyInfo& policy : available_policies()) {
      if (std::ranges::count(contenders, policy.name, &Contender::name) == 0)
        survival.attempts.push_back(run_named(std::string(policy.name)));
    }
  }
  std::ranges::stable_sort(survival.attempts, {}, [](const Survival::Attempt& each) {
    return std::tuple(!each.survives, each.churns, each.uses_sparse, each.footprint_bytes);
  });

  if (trace.runtime() != Runtime::pytorch) return survival;
  survival.model_is_refused = !run_named(kTorchModel).survives;
  for (const char* setting : kTorchSettings) {
    const std::string policy = std::string(kTorchModel) + ':' + setting;
    if (*survival.model_is_refused && !survival.setting && run_named(policy).survives)
      survival.setting = policy;
  }
  const std::string expandable = std::string(kTorchModel) + ":expandable_segments=true";
  if (*survival.model_is_refused && run_named(expandable).survives)
    survival.other_setting = std::exchange(survival.setting, expandable);
  return survival;
}

}  // namespace vkpool
