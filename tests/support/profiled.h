#pragma once

#include <string_view>

#include "analysis/policy_profile.h"
#include "policy/registry.h"
#include "support/helpers.h"

namespace vkpool::test {

/// A trace, replayed under one policy and explained.
struct Profiled {
  Profiled(std::string_view text, std::string_view policy, ReplayOptions options = {},
           const DeviceInfo& device = ideal_device_info())
      : trace(load_text(text)), index(trace) {
    SimDevice sim(device);
    const PolicyFactory factory = parse_policy(policy);
    options.log = &log;
    const Result result = replay(trace, factory, sim, options);
    profile = profile_policy(index, log, result, PolicyProbe(factory));
  }

  Trace trace;
  TraceIndex index;
  ReplayLog log;
  PolicyProfile profile;
};

/// `pattern` once for each number from `first` to `last`, with that number for "$" and the one
/// before it for "^".
inline std::string repeat(int first, int last, std::string_view pattern) {
  std::string script;
  for (int step = first; step <= last; ++step) {
    for (const char c : pattern) {
      script +=
          c == '$' || c == '^' ? std::to_string(c == '$' ? step : step - 1) : std::string(1, c);
    }
    script += ' ';
  }
  return script;
}

}  // namespace vkpool::test
