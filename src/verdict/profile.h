#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "advice/survival.h"
#include "analysis/policy_profile.h"
#include "analysis/run.h"
#include "analysis/trace_profile.h"
#include "verdict/finding.h"
#include "what_if/suggestions.h"

namespace vkpool {

struct ProfileReport {
  std::unique_ptr<const Trace> source;
  TraceIndex index;
  /// Holds one trace, with its sparklines.
  RunReport run;
  TraceProfile trace;
  std::vector<PolicyProfile> policies;
  /// The number of rows in each list, if the user chose a number.
  std::optional<uint64_t> top;
  /// This is set if the program was refused a request.
  std::optional<Survival> survival;
  /// If true, text output has every table instead of just one screen.
  bool full = true;
  std::optional<uint64_t> budget;
  Suggestions suggestions;
  bool has_looked_for_suggestions = false;
  /// The start of a command that reads the same trace in the same way, and the words that give it
  /// the policy and the device of a suggestion's footprint.
  std::string what_if_command;
  std::string what_if_policy_words;
};

/// When a leak would use up the budget, or else the device's largest heap.
struct LeakOutlook {
  bool is_budget = false;
  uint64_t limit_bytes = 0;
  uint64_t repetitions_left = 0;
};

/// Returns std::nullopt if there is no leak or no limit.
std::optional<LeakOutlook> leak_outlook(const ProfileReport& report);
/// Returns every finding: about the refused request, the trace and each policy.
std::vector<Finding> verdict(const ProfileReport& report);
/// Leaves out what the caveats and the section on the refused request already say. `brief` keeps
/// one finding for each of many policies.
std::vector<Finding> verdict_to_show(const ProfileReport& report, bool brief);
/// Explains the request that the program was refused, if there was one.
std::vector<Finding> refusal_findings(const ProfileReport& report);
std::vector<Finding> trace_findings(const ProfileReport& report);
/// The most important finding comes first.
std::vector<Finding> policy_findings(const ProfileReport& report, const PolicyProfile& policy);

std::vector<Caveat> profile_caveats(const ProfileReport& report);
/// Returns text such as "first of its kind".
std::string describe_cause(Cause cause);

/// Only a program of tensors has weights; a renderer has resources.
inline bool has_tensors(const Trace& trace) {
  return trace.shapes.size() > 0 || trace.runtime() == Runtime::pytorch;
}

}  // namespace vkpool
