#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advice/comparison.h"
#include "tune/space.h"

namespace vkpool {

/// Each limit must hold on every trace, as in a gate. With none, the rule of `compare` decides.
struct Goal {
  std::optional<Ratio> min_reuse;
  std::optional<uint64_t> max_footprint;

  bool is_given() const { return min_reuse || max_footprint; }
  /// Otherwise it asks for the smallest footprint.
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
  /// What the other traces choose, and what the one left out would have chosen.
  struct LeftOut {
    size_t trace = 0;
    size_t chosen = 0;
    size_t best = 0;
    bool meets_goal = false;
  };

  Space space;
  Goal goal;
  /// The deciding ones.
  size_t traces = 0;
  bool supports_advice = false;
  /// Those on which no setting reuses anything, which the reuse limit leaves out.
  std::vector<std::string> without_reuse;
  std::vector<TuneScore> scores;
  /// The best that meets the goal, or else the nearest. Nothing if none finished.
  std::optional<size_t> winner;
  /// What the usual rule makes of each setting and of the program's own allocator.
  Choice choice;
  /// The programs' own allocators, if every trace has one.
  std::optional<Cost> yours;
  /// The winner's worst neighbour, if that is clearly worse.
  std::optional<size_t> bad_neighbour;
  /// The one with the winner's highest overhead, as an index into all the traces.
  size_t worst_trace = 0;
  /// The winner and the settings that no other beats on `position`, smallest footprint first.
  std::vector<size_t> curve;
  std::vector<LeftOut> left_out;
  /// The share of the start's footprint that those choices save, if all finished.
  std::optional<double> left_out_saving;

  bool goal_is_met() const { return winner && scores[*winner].meets_goal(); }
  bool keeps_yours() const {
    return supports_advice && !goal.is_given() && choice.yours == Choice::Yours::kept;
  }
  /// The policy as the user gave it does as well as the winner.
  bool keeps_start() const;
  /// A policy, "recorded", or nothing if the traces cannot support a choice.
  std::optional<std::string> recommended() const;
  /// Footprint and reuse: the worst trace's for the one that is limited, the mean for the other.
  std::pair<double, double> position(size_t policy) const;
};

/// Each trace has a result for each of the space's policies, and perhaps `recorded` after them.
Tuning tune(Space space, const Goal& goal, const std::vector<TraceRun>& traces);

}  // namespace vkpool
