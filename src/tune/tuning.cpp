#include "tune/tuning.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/logarithm.h"
#include "tune/neighbours.h"

namespace vkpool {
namespace {

/// One setting on one trace.
struct Sample {
  TuneScore score;
  double log_footprint = 0;
  double log_overhead = 0;
  double log_reuse = 0;
};

struct TraceSamples {
  size_t trace = 0;
  bool has_reuse = false;
  std::vector<Sample> by_policy;
};

using Traces = std::vector<const TraceSamples*>;
using Neighbours = std::vector<std::vector<size_t>>;

TraceSamples sample_trace(size_t number, const TraceRun& trace, const Goal& goal) {
  TraceSamples samples{number, shows_reuse(trace)};
  for (const Result& result : trace.results) {
    const Figures& figures = result.figures;
    const TuneScore score{
        .finished = !result.failure && !result.untrustworthy(),
        .reaches_reuse = goal.least_reuse().compare(figures.reuses(), figures.requests) >= 0,
        .fits = figures.peak_reserved_bytes <= goal.max_footprint.value_or(UINT64_MAX),
        .footprint_bytes = static_cast<double>(figures.peak_reserved_bytes),
        .largest_footprint = figures.peak_reserved_bytes,
        .overhead = figures.overhead().value_or(1),
        .reuse_rate = figures.reuse_rate(),
        .worst_reuse_rate = figures.reuse_rate(),
        .candidate = candidate_of(result, trace.recorded())};
    samples.by_policy.push_back({score, portable_log(score.footprint_bytes),
                                 portable_log(score.overhead),
                                 portable_log(reuse_rate_for_mean(figures))});
  }
  return samples;
}

TuneScore score_over(const Traces& traces, size_t policy) {
  if (traces.size() == 1) return traces.front()->by_policy[policy].score;
  const auto with_reuse = std::ranges::count_if(traces, &TraceSamples::has_reuse);
  Sample sum{{.worst_reuse_rate = 1}};
  TuneScore& score = sum.score;
  for (const TraceSamples* trace : traces) {
    const Sample& own = trace->by_policy[policy];
    score.finished &= own.score.finished;
    score.fits &= own.score.fits;
    score.candidate += own.score.candidate;
    score.largest_footprint = std::max(score.largest_footprint, own.score.largest_footprint);
    sum.log_footprint += own.log_footprint;
    sum.log_overhead += own.log_overhead;
    if (!trace->has_reuse && with_reuse > 0) continue;
    score.reaches_reuse &= own.score.reaches_reuse;
    score.worst_reuse_rate = std::min(score.worst_reuse_rate, own.score.reuse_rate);
    sum.log_reuse += own.log_reuse;
  }
  score.footprint_bytes = portable_exp(sum.log_footprint / static_cast<double>(traces.size()));
  score.overhead = portable_exp(sum.log_overhead / static_cast<double>(traces.size()));
  const bool reuses =
      with_reuse > 0 && score.candidate.cost.allocations < score.candidate.cost.requests;
  score.reuse_rate = reuses ? portable_exp(sum.log_reuse / static_cast<double>(with_reuse)) : 0;
  return score;
}

/// A lower rank is better. If no setting reaches the reuse limit, `near_enough` is the lowest reuse
/// that counts as reaching it.
auto rank_of(const Tuning& tuning, size_t policy, const TuneScore& score, double near_enough = 0) {
  const double excess = score.fits ? 0 : static_cast<double>(score.largest_footprint);
  return std::tuple(excess, !score.reaches_reuse,
                    !score.reaches_reuse && score.worst_reuse_rate < near_enough,
                    tuning.goal.maximises_reuse() ? -score.reuse_rate : 0.0, score.footprint_bytes,
                    -score.reuse_rate, policy == 0 ? 0 : tuning.space.settings[policy - 1].changes);
}

std::vector<TuneScore> scores_over(const Traces& traces, const Space& space) {
  std::vector<TuneScore> scores;
  for (size_t policy = 0; policy <= space.settings.size(); ++policy)
    scores.push_back(score_over(traces, policy));
  return scores;
}

std::optional<size_t> best_for_goal(const Tuning& tuning, const std::vector<TuneScore>& scores) {
  double most_reuse = 0;
  for (size_t policy = 1; policy < scores.size(); ++policy) {
    const TuneScore& score = scores[policy];
    if (score.finished && score.fits) most_reuse = std::max(most_reuse, score.worst_reuse_rate);
  }
  // Reuse within one point of the best counts as equal, so that it cannot cost unlimited memory.
  const auto rank = [&](size_t policy) {
    return rank_of(tuning, policy, scores[policy], most_reuse - 0.01);
  };
  std::optional<size_t> best;
  for (size_t policy = 1; policy < scores.size(); ++policy) {
    if (scores[policy].finished && (!best || rank(policy) < rank(*best))) best = policy;
  }
  return best;
}

std::optional<size_t> bad_neighbour_of(size_t policy, const std::vector<TuneScore>& scores,
                                       const Neighbours& neighbours) {
  if (neighbours[policy].empty()) return std::nullopt;
  const size_t worst = std::ranges::max(neighbours[policy], {}, [&](size_t other) {
    return std::pair(!scores[other].finished, scores[other].footprint_bytes);
  });
  const bool bad = !scores[worst].finished ||
                   is_clearly_smaller(scores[policy].candidate.cost, scores[worst].candidate.cost);
  return bad ? std::optional(worst) : std::nullopt;
}

Choice choose_by_cost(const Space& space, const std::vector<TuneScore>& scores,
                      const Neighbours& neighbours, const std::optional<Cost>& yours) {
  std::vector<Candidate> candidates;
  for (size_t policy = 0; policy < scores.size(); ++policy) {
    Candidate& candidate = candidates.emplace_back(scores[policy].candidate);
    candidate.handicap = bad_neighbour_of(policy, scores, neighbours) ? 1 : 0;
    if (policy > 0) candidate.changes = space.settings[policy - 1].changes;
  }
  // The start wins only if every setting is clearly worse, and no setting equals the start.
  candidates.front().handicap = 2;
  if (std::ranges::count(space.settings, 0, &Space::Setting::changes) > 0)
    candidates.front().cost.unfinished = 1;
  return choose(candidates, yours);
}

std::optional<size_t> winner_on(const Traces& traces, const Tuning& tuning,
                                const Neighbours& neighbours) {
  const std::vector<TuneScore> scores = scores_over(traces, tuning.space);
  if (tuning.goal.is_given()) return best_for_goal(tuning, scores);
  return choose_by_cost(tuning.space, scores, neighbours, std::nullopt).best;
}

std::vector<size_t> curve_of(const Tuning& tuning) {
  std::vector<size_t> order;
  for (size_t policy = 1; policy < tuning.scores.size(); ++policy) {
    if (tuning.scores[policy].finished) order.push_back(policy);
  }
  std::ranges::stable_sort(order, {}, [&](size_t policy) {
    const auto [footprint, reuse] = tuning.position(policy);
    return std::tuple(footprint, -reuse, rank_of(tuning, policy, tuning.scores[policy]));
  });
  std::vector<size_t> curve;
  double most_reuse = -1;
  for (const size_t policy : order) {
    const double reuse = tuning.position(policy).second;
    if (reuse > most_reuse || policy == tuning.winner) curve.push_back(policy);
    most_reuse = std::max(most_reuse, reuse);
  }
  return curve;
}

void leave_each_out(const Traces& traces, const Neighbours& neighbours, Tuning& tuning) {
  double log_ratios = 0;
  bool finished = tuning.scores[0].finished;
  for (const TraceSamples* trace : traces) {
    Traces others = traces;
    std::erase(others, trace);
    // The winner finished everywhere, so both choices exist.
    const size_t chosen = winner_on(others, tuning, neighbours).value();
    const TuneScore& there = trace->by_policy[chosen].score;
    tuning.left_out.push_back(
        {trace->trace, chosen, winner_on({trace}, tuning, neighbours).value(),
         there.finished && there.fits && (there.reaches_reuse || !trace->has_reuse)});
    finished &= there.finished;
    log_ratios += trace->by_policy[chosen].log_footprint - trace->by_policy[0].log_footprint;
  }
  if (finished)
    tuning.left_out_saving = 1 - portable_exp(log_ratios / static_cast<double>(traces.size()));
}

}  // namespace

bool Tuning::keeps_start() const {
  if (goal.is_given() || !winner) return false;
  const auto is_no_worse = [&](Cost Candidate::*run) {
    const Cost& start = scores[0].candidate.*run;
    const Cost& best = scores[*winner].candidate.*run;
    return start.unfinished <= best.unfinished && start.churning <= best.churning &&
           start.footprint() <= best.footprint() && start.allocations <= best.allocations;
  };
  return is_no_worse(&Candidate::cost) && is_no_worse(&Candidate::longer);
}

std::optional<std::string> Tuning::recommended() const {
  if (keeps_yours()) return "recorded";
  if (!supports_advice || !winner || (!goal.is_given() && choice.yours == Choice::Yours::in_doubt))
    return std::nullopt;
  return space.policies()[keeps_start() ? 0 : *winner];
}

std::pair<double, double> Tuning::position(size_t policy) const {
  const TuneScore& score = scores[policy];
  if (goal.maximises_reuse())
    return {static_cast<double>(score.largest_footprint), score.reuse_rate};
  return {score.footprint_bytes, score.worst_reuse_rate};
}

Tuning tune(Space space, const Goal& goal, const std::vector<TraceRun>& traces) {
  Tuning tuning{std::move(space), goal};
  const std::vector<const TraceRun*> deciding = deciding_traces(traces);
  tuning.traces = deciding.size();
  if (deciding.empty()) return tuning;
  tuning.supports_advice = supports_advice(*deciding.front());
  std::vector<TraceSamples> samples;
  if (std::ranges::all_of(deciding, &TraceRun::recorded)) tuning.yours.emplace();
  for (const TraceRun* trace : deciding) {
    const auto number = static_cast<size_t>(trace - traces.data());
    if (!samples.emplace_back(sample_trace(number, *trace, goal)).has_reuse)
      tuning.without_reuse.push_back(trace->name);
    if (tuning.yours) *tuning.yours += cost_of(*trace->recorded());
  }
  if (tuning.without_reuse.size() == samples.size()) tuning.without_reuse.clear();

  Traces all;
  for (const TraceSamples& trace : samples) all.push_back(&trace);
  const Neighbours neighbours = find_neighbours(tuning.space);
  tuning.scores = scores_over(all, tuning.space);
  tuning.choice = choose_by_cost(tuning.space, tuning.scores, neighbours, tuning.yours);
  const std::optional<size_t> winner =
      goal.is_given() ? best_for_goal(tuning, tuning.scores) : tuning.choice.best;
  tuning.winner = winner;
  tuning.curve = curve_of(tuning);
  if (!winner) return tuning;
  tuning.bad_neighbour = bad_neighbour_of(*winner, tuning.scores, neighbours);
  tuning.worst_trace = std::ranges::max(all, {}, [&](const TraceSamples* trace) {
                         return trace->by_policy[*winner].score.overhead;
                       })->trace;
  if (all.size() > 1) leave_each_out(all, neighbours, tuning);
  std::ranges::sort(tuning.left_out, {},
                    [&](const Tuning::LeftOut& each) { return traces[each.trace].name; });
  return tuning;
}

}  // namespace vkpool
