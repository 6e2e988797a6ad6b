#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run.h"
#include "core/units.h"

namespace vkpool {

inline constexpr Ratio kDefaultWantedReuse{950'000'000};

/// One policy's place among the others.
struct Standing {
  /// Index into the run's policies.
  size_t policy = 0;
  /// From 1, by footprint; equal footprints share it. Nothing if the policy did not finish, or is a
  /// plan.
  std::optional<size_t> rank;
  /// No other has both less or equal footprint and more or equal reuse, and one of them better.
  bool unbeaten = false;
};

/// A plan first, then by smallest footprint and most reuse; those that did not finish come last.
std::vector<Standing> rank_results(const std::vector<Result>& results);

/// Whether any policy reuses anything. Otherwise its zero would make every geometric mean zero.
bool shows_reuse(const TraceRun& trace);

/// One policy over every trace that has requests. The means are geometric, and exist only if it
/// finished them all.
struct PolicySummary {
  std::string policy;
  /// It knew every lifetime, so it is the yardstick and never the advice.
  bool is_plan = false;
  std::vector<std::string> unfinished;
  double footprint_bytes = 0;
  double overhead = 0;
  double reuse_rate = 0;
  double worst_overhead = 0;
  double worst_reuse_rate = 1;
  /// The traces on which it has less than the wanted reuse.
  std::vector<std::string> short_of_reuse;
};

struct Comparison {
  Ratio wanted_reuse;
  /// Those with requests.
  size_t traces = 0;
  /// Those on which no policy reuses anything, which the means of reuse leave out.
  std::vector<std::string> without_reuse;
  double peak_live_bytes = 0;
  std::vector<PolicySummary> policies;
  std::vector<Standing> standings;
  /// Index into `policies`. Nothing if none finished everywhere.
  std::optional<size_t> recommended;

  /// Null unless a plan finished every trace.
  const PolicySummary* yardstick() const;
  bool reaches_reuse(const PolicySummary& policy) const;
};

/// Every trace has the same policies in the same order, and perhaps `recorded` after them.
Comparison compare_runs(const std::vector<TraceRun>& traces, Ratio wanted_reuse);

}  // namespace vkpool
