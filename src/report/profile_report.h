#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advice/survival.h"
#include "analysis/policy_profile.h"
#include "analysis/run.h"
#include "analysis/trace_profile.h"
#include "report/document.h"

// The output of `vkpool profile`.

namespace vkpool {

struct ProfileReport {
  const TraceIndex& index;
  /// One trace, with `page` charts.
  const RunReport& run;
  TraceProfile trace;
  std::vector<PolicyProfile> policies;
  /// The rows of each list, if the user chose them.
  std::optional<uint64_t> top;
  /// If the program was refused a request.
  std::optional<Survival> survival;
  /// Text has every table, and not just one screen.
  bool full = true;
  std::optional<uint64_t> budget;
};

/// One conclusion, in plain words.
struct Finding {
  /// A word for scripts.
  std::string kind;
  /// Empty for a finding about the trace itself.
  std::string policy;
  std::string text;
  Tone tone = Tone::plain;
};

/// When a leak would use up the budget, or else the device's largest heap.
struct LeakOutlook {
  bool is_budget = false;
  uint64_t limit_bytes = 0;
  uint64_t repetitions_left = 0;
};

/// Nothing without a leak or a limit.
std::optional<LeakOutlook> leak_outlook(const ProfileReport& report);
std::vector<Finding> verdict(const ProfileReport& report);
std::vector<Caveat> profile_caveats(const ProfileReport& report);
/// "first of its kind".
std::string describe_cause(Cause cause);

Document profile_document(const ProfileReport& report, Medium medium);
/// The contract's "vkpool-profile".
std::string profile_json(const ProfileReport& report);
/// One row for each phase.
std::string profile_csv(const ProfileReport& report);

}  // namespace vkpool
