#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "core/result.h"
#include "engine/layout.h"
#include "engine/replay_log.h"
#include "trace/trace.h"
#include "vkpool/policy.h"

namespace vkpool {

inline constexpr uint64_t kDefaultWarmup = 2;

struct ReplayOptions {
  std::optional<uint64_t> budget;
  /// Check each placement against its neighbours, for overlap and granularity.
  bool check = true;
  /// Write and read back every request's bytes.
  bool verify = false;
  /// Phases left out of the steady figures.
  uint64_t warmup = kDefaultWarmup;
  /// Called now and then with the share of the events that is done.
  std::function<void(double)> progress;
  /// If set, this points to an empty log that the replay fills.
  ReplayLog* log = nullptr;
  /// If set, this function places the requests, and the policy is never created.
  MakeLayout layout;
};

/// Runs one policy over a trace and gives everything back to the device. A failure is part of the
/// result. The caller names the policy in it.
Result replay(const Trace& trace, const PolicyFactory& policy, Device& device,
              const ReplayOptions& options = {});

/// Resolves every spec on the device. Throws an InputError for a request that it cannot meet.
std::vector<ResolvedSpec> resolve_specs(Device& device, const Trace& trace);

/// Fills in the facts about the trace, the device and the options.
void describe_run_in(Result& result, const Trace& trace, const DeviceInfo& device,
                     const ReplayOptions& options);

}  // namespace vkpool
