#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advice/comparison.h"
#include "tune/space.h"

namespace vkpool {

/// Each limit must hold on every trace, as in a gate. Without limits, the rule of `compare`
/// decides.
struct Goal {
  std::optional<Ratio> min_reuse;
  std::optional<uint64_t> max_footprint;

  bool is_given() const { return min_reuse || max_footprint; }
  /// If this is false, the goal is the smallest footprint.
  bool maximises_reuse() const { return max_footprint && !min_reuse; }
  Ratio least_reuse() const { return min_reuse.value_or(is_given() ? Ratio{} : kReferenceReuse); }
};

/// One setting over several traces. The means are geometric.
struct TuneScore {
  bool finished = true;
  bool reaches_reuse = true;
  bool fits = true;
  double footprint_bytes = 0;
  uint64_t largest_footprint = 0;
  double overhead = 0;
  double reuse_rate = 0;
  double worst_reuse_rate = 0;
  Candidate candidate;

  bool meets_goal() const { return finished && reaches_reuse && fits; }
};

/// Policies are numbered as in `Space::policies`: 0 is the start.
struct Tuning {
  /// The setting that the other traces choose, and the setting that is best for the trace left out.
  struct LeftOut {
    size_t trace = 0;
    size_t chosen = 0;
    size_t best = 0;
    bool meets_goal = false;
  };

  Space space;
  Goal goal;
  /// The number of deciding traces.
  size_t traces = 0;
  bool supports_advice = false;
  /// The traces on which no setting reuses memory. The reuse limit leaves them out.
  std::vector<std::string> without_reuse;
  std::vector<TuneScore> scores;
  /// The best setting that meets the goal, or else the nearest. It is unset if no setting finished.
  std::optional<size_t> winner;
  /// What the usual rule makes of each setting and of the program's own allocator.
  Choice choice;
  /// The programs' own allocators, if every trace has one.
  std::optional<Cost> yours;
  /// The winner's worst neighbour, if that is clearly worse.
  std::optional<size_t> bad_neighbour;
  /// The trace on which the winner has its highest overhead, as an index into all the traces.
  size_t worst_trace = 0;
  /// The winner and the settings that no other beats on `position`, smallest footprint first.
  std::vector<size_t> curve;
  std::vector<LeftOut> left_out;
  /// The share of the start's footprint that the choices in `left_out` save, if they all finished.
  std::optional<double> left_out_saving;

  bool goal_is_met() const { return winner && scores[*winner].meets_goal(); }
  bool keeps_yours() const {
    return supports_advice && !goal.is_given() && choice.yours == Choice::Yours::kept;
  }
  /// Returns true if the policy as the user gave it does as well as the winner.
  bool keeps_start() const;
  /// Returns a policy, "recorded", or std::nullopt if the traces cannot support a choice.
  std::optional<std::string> recommended() const;
  /// Returns footprint and reuse. The figure that the goal limits is the worst trace's, and the
  /// other is the mean.
  std::pair<double, double> position(size_t policy) const;
};

/// Each trace has a result for each of the space's policies, and perhaps `recorded` after them.
Tuning tune(Space space, const Goal& goal, const std::vector<TraceRun>& traces);

}  // namespace vkpool
