#pragma once

#include <span>
#include <string>
#include <vector>

#include "conformance/test_case.h"

// A policy under test runs in a process of its own, so that a crash or a hang is only a message.

namespace vkpool {

struct TrialOutcomes {
  /// One for each case, up to the first that has a fault.
  std::vector<TestOutcome> outcomes;
  /// What the policy printed.
  std::string messages;
};

/// `command` starts a process that calls `serve_trials`.
TrialOutcomes run_trials(const std::vector<std::string>& command, std::span<const TestCase> tests);

/// Answers each case on standard input with its outcome on standard output.
void serve_trials(const std::string& policy);

}  // namespace vkpool
