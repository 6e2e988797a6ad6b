#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/options.h"
#include "engine/layout.h"
#include "engine/replay_log.h"
#include "plan/plan.h"

// Plans for traces, and the `planned` policy.

namespace vkpool {

inline constexpr const char* kPlannedPolicy = "planned";
inline constexpr std::array kPlannedOptions{OptionSpec{
    "steps", OptionType::count, "50000", "the most work on the plan; the same on every machine"}};

/// The plan has a buffer for each request, in order. Its times are event indices.
Plan plan_trace(const Trace& trace, const std::vector<ResolvedSpec>& resolved_specs,
                const DeviceInfo& device, PlanOptions options);

/// Returns std::nullopt for the arena of a request that needs dedicated memory.
std::optional<uint32_t> memory_type_of(const Plan::Arena& arena);

MakeLayout planned_layout(uint64_t steps);

/// What a replay of the plan would log, for its picture. The plan was made for this trace, or both
/// come from one file of lifetimes.
ReplayLog log_of_plan(const Plan& plan, const Trace& trace, bool from_lifetimes);

}  // namespace vkpool
