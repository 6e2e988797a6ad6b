#pragma once

#include <optional>
#include <string>
#include <vector>

#include "conformance/test_case.h"
#include "run/options.h"

namespace vkpool {

struct CheckPolicyRequest {
  uint64_t trials = 500;
  /// The seed of the first trial.
  uint64_t seed = 0;
  /// With the policy as one more word, this starts a process that calls `serve_trials`.
  std::vector<std::string> trial_command;
};

struct TrialRange {
  uint64_t seed = 0;
  uint64_t trials = 0;
};

struct CheckPolicyReport {
  /// The smallest case that was found to show `fault`, if there is one.
  std::optional<TestCase> failing_case;
  /// Set in its place if `fault` showed only at the end of these trials in one process.
  std::optional<TrialRange> failing_trials;
  std::string fault;
  uint64_t placed_requests = 0;
  uint64_t finished_trials = 0;
  std::string first_refusal;
};

/// `name` is written as for `-p`.
CheckPolicyReport run_check_policy(const std::string& name, const CheckPolicyRequest& request,
                                   Observer& observer);

}  // namespace vkpool
