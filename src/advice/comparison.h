#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "advice/choice.h"
#include "analysis/run.h"
#include "core/units.h"

namespace vkpool {

/// What reports give as the wanted reuse when none was typed. It decides nothing.
inline constexpr Ratio kReferenceReuse{950'000'000};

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

/// Whether any policy reuses anything.
bool shows_reuse(const TraceRun& trace);
/// For a geometric mean, in which no reuse at all would decide alone. It counts as half a request.
double reuse_rate_for_mean(const Figures& figures);

/// False if it has no lifetimes, or if its own allocator holds less than is live.
bool supports_advice(const TraceRun& trace);
/// The traces that a conclusion rests on: those that support advice, or else all with requests.
std::vector<const TraceRun*> deciding_traces(const std::vector<TraceRun>& traces);

/// One policy over the deciding traces. The means are geometric, and exist only if it finished them
/// all.
struct PolicySummary {
  std::string policy;
  /// It knew every lifetime, so it is a reference and never the advice.
  bool is_plan = false;
  std::vector<std::string> unfinished;
  Candidate candidate;
  double footprint_bytes = 0;
  double overhead = 0;
  double reuse_rate = 0;
  double worst_overhead = 0;
  /// The one with that overhead.
  std::string worst_trace;
  double worst_reuse_rate = 1;
  /// The traces on which it has less than the wanted reuse.
  std::vector<std::string> short_of_reuse;
};

struct Comparison {
  /// `--min-reuse-rate`, which replaces the usual rule.
  std::optional<Ratio> typed_reuse;
  /// The deciding ones.
  size_t traces = 0;
  /// Those on which no policy reuses anything, which the means of reuse leave out.
  std::vector<std::string> without_reuse;
  /// Those that cannot support advice. They decide nothing, unless there are no others.
  std::vector<std::string> unsupported;
  bool supports_advice = false;
  double peak_live_bytes = 0;
  std::vector<PolicySummary> policies;
  std::vector<Standing> standings;
  /// The programs' own allocators, if every trace has one.
  std::optional<PolicySummary> yours;
  /// Its indices are into `policies`.
  Choice choice;

  Ratio wanted_reuse() const { return typed_reuse.value_or(kReferenceReuse); }
  bool keeps_yours() const { return supports_advice && choice.yours == Choice::Yours::kept; }
  /// One of `policies`, or `yours`. Null if the traces cannot support a choice.
  const PolicySummary* recommended() const;
  /// Null unless a plan finished every trace.
  const PolicySummary* offline_plan() const;
  bool reaches_reuse(const PolicySummary& policy) const;
};

/// Every trace has the same policies in the same order, and perhaps `recorded` after them.
Comparison compare_runs(const std::vector<TraceRun>& traces, std::optional<Ratio> typed_reuse);

}  // namespace vkpool
