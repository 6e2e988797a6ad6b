#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run.h"
#include "analysis/trace_profile.h"
#include "verdict/finding.h"
#include "what_if/change.h"

namespace vkpool {

/// A trace, with or without the changes.
struct Version {
  explicit Version(Trace whole);

  std::unique_ptr<const Trace> trace;
  TraceIndex index;
  /// This is empty if the trace has no requests.
  Moment peak;
};

/// One policy on one device, before and after.
struct ResultPair {
  const Result& before;
  const Result& after;
};

/// What a policy holds just after a repack's place in the trace.
struct HeldAtRepack {
  std::string phase;
  std::string policy;
  std::string device;
  uint64_t before_bytes = 0;
  uint64_t after_bytes = 0;
};

/// Whether the request that the program was refused would be served after the changes.
struct RefusalOutlook {
  uint64_t size = 0;
  uint64_t live_before = 0;
  uint64_t live_after = 0;
  /// This is not set if the trace does not show how much memory the program had.
  std::optional<uint64_t> limit_bytes;
  /// True if the program may have had less than that.
  bool is_upper_bound = false;
  /// The policies that serve it within the limit, by whether they did so without the changes too.
  std::vector<std::string> newly_served_by;
  std::vector<std::string> already_served_by;
};

struct WhatIfReport {
  Version before;
  Version after;
  std::vector<Effect> effects;
  /// What is live after the changes, at the moment that was the peak.
  uint64_t live_at_old_peak = 0;
  /// There is one for each device. Its traces are the recorded one and the changed one.
  std::vector<RunReport> runs;
  std::vector<HeldAtRepack> repacks;
  std::optional<RefusalOutlook> refusal;
  std::optional<uint64_t> top;

  std::vector<ResultPair> pairs() const;
  /// Returns the changes as a command line gives them.
  std::string changes() const;
};

/// The most important finding comes first.
std::vector<Finding> verdict(const WhatIfReport& report);
/// Leaves out the caveat that this very command added.
std::vector<Caveat> what_if_caveats(const WhatIfReport& report);

}  // namespace vkpool
