#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "advice/choice.h"
#include "analysis/run.h"
#include "core/units.h"

namespace vkpool {

/// Reports show this as the wanted reuse when the user gave none. It affects no decision.
inline constexpr Ratio kReferenceReuse{950'000'000};

/// One policy's place among the others.
struct Standing {
  /// Index into the run's policies.
  size_t policy = 0;
  /// The rank by footprint, from 1, which ties share. A plan or an unfinished policy has no rank.
  std::optional<size_t> rank;
  /// True if no other policy is at least as good in both footprint and reuse, and better in either.
  bool unbeaten = false;
};

/// Puts a plan first, then sorts by smallest footprint and most reuse. Unfinished runs come last.
std::vector<Standing> rank_results(const std::vector<Result>& results);

/// Returns true if any policy reuses memory on this trace.
bool shows_reuse(const TraceRun& trace);
/// Counts zero reuse as half a request, because a zero would make the whole geometric mean zero.
double reuse_rate_for_mean(const Figures& figures);

/// Returns false if the trace has no lifetimes, or its own allocator holds less than is live.
bool supports_advice(const TraceRun& trace);
/// Returns the traces that support advice or, if none does, all traces that have requests.
std::vector<const TraceRun*> deciding_traces(const std::vector<TraceRun>& traces);

/// One policy over the deciding traces. The means are geometric, and exist only if it finished them
/// all.
struct PolicySummary {
  std::string policy;
  /// A plan knows every lifetime, so it is only a reference and is never recommended.
  bool is_plan = false;
  /// True if its figures on any trace depend on sparse binding.
  bool uses_sparse = false;
  /// True if it asked for sparse binding in vain, and so only repeats another policy's figures.
  bool is_repeat = false;
  std::vector<std::string> unfinished;
  Candidate candidate;
  double footprint_bytes = 0;
  double overhead = 0;
  double reuse_rate = 0;
  double worst_overhead = 0;
  /// Names the trace that has `worst_overhead`.
  std::string worst_trace;
  double worst_reuse_rate = 1;
  std::string worst_reuse_trace;
  /// The traces on which the policy has less than the wanted reuse.
  std::vector<std::string> short_of_reuse;
};

struct Comparison {
  /// The value of `--min-reuse-rate`, which replaces the usual rule.
  std::optional<Ratio> typed_reuse;
  /// The number of deciding traces.
  size_t traces = 0;
  /// The traces on which no policy reuses memory. The means of reuse leave them out.
  std::vector<std::string> without_reuse;
  /// The traces that cannot support advice. They count only if there are no other traces.
  std::vector<std::string> unsupported;
  bool supports_advice = false;
  double peak_live_bytes = 0;
  std::vector<PolicySummary> policies;
  std::vector<Standing> standings;
  /// The programs' own allocators, if every trace has one.
  std::optional<PolicySummary> yours;
  /// The indices in `choice` refer to `policies`.
  Choice choice;
  /// The choice among the policies that need no sparse binding.
  Choice choice_without_sparse;
  /// True if a policy with sparse binding would have won, but by too little to be worth it.
  bool sparse_saves_little = false;

  Ratio wanted_reuse() const { return typed_reuse.value_or(kReferenceReuse); }
  bool keeps_yours() const { return supports_advice && choice.yours == Choice::Yours::kept; }
  /// Points into `policies` or to `yours`. Returns null if the traces cannot support a choice.
  const PolicySummary* recommended() const { return winner_of(choice); }
  const PolicySummary* recommended_without_sparse() const {
    const PolicySummary* chosen = recommended();
    return chosen != nullptr && chosen->uses_sparse ? winner_of(choice_without_sparse) : chosen;
  }
  const PolicySummary* winner_of(const Choice& among) const;
  /// Null unless a plan finished every trace.
  const PolicySummary* offline_plan() const;
  bool reaches_reuse(const PolicySummary& policy) const;
};

/// Every trace has the same policies in the same order, and perhaps `recorded` after them.
Comparison compare_runs(const std::vector<TraceRun>& traces, std::optional<Ratio> typed_reuse);

}  // namespace vkpool
