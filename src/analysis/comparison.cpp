#include "analysis/comparison.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace vkpool {
namespace {

struct Score {
  bool finished = false;
  double footprint = 0;
  double reuse = 0;
  bool is_plan = false;

  bool competes() const { return finished && !is_plan; }
};

std::vector<Standing> rank_scores(const std::vector<Score>& scores) {
  std::vector<Standing> standings;
  for (size_t policy = 0; policy < scores.size(); ++policy) {
    const Score& own = scores[policy];
    Standing& standing = standings.emplace_back(Standing{policy});
    if (!own.competes()) continue;
    standing.rank = 1 + std::ranges::count_if(scores, [&](const Score& other) {
                      return other.competes() && other.footprint < own.footprint;
                    });
    standing.unbeaten = std::ranges::none_of(scores, [&](const Score& other) {
      return other.competes() && other.footprint <= own.footprint && other.reuse >= own.reuse &&
             (other.footprint < own.footprint || other.reuse > own.reuse);
    });
  }
  std::ranges::stable_sort(standings, {}, [&](const Standing& standing) {
    const Score& score = scores[standing.policy];
    return std::tuple(
        standing.rank.value_or(score.is_plan && score.finished ? 0 : scores.size() + 1),
        standing.rank ? -score.reuse : 0.0);
  });
  return standings;
}

/// Exact for one value, and 0 if any value is.
double geometric_mean(const std::vector<double>& values) {
  if (values.size() == 1) return values.front();
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

PolicySummary summarise_policy(const std::vector<const TraceRun*>& traces, size_t policy,
                               Ratio wanted_reuse) {
  PolicySummary summary{traces.front()->results[policy].policy,
                        traces.front()->results[policy].plan.has_value()};
  std::vector<double> footprints;
  std::vector<double> overheads;
  std::vector<double> reuse_rates;
  for (const TraceRun* trace : traces) {
    const Result& result = trace->results[policy];
    const Figures& figures = result.figures;
    if (result.failure || result.untrustworthy()) {
      summary.unfinished.push_back(trace->name);
      continue;
    }
    footprints.push_back(static_cast<double>(figures.peak_reserved_bytes));
    overheads.push_back(figures.overhead().value_or(1));
    if (!shows_reuse(*trace)) continue;
    reuse_rates.push_back(figures.reuse_rate());
    if (wanted_reuse.compare(figures.reuses(), figures.requests) < 0) {
      summary.short_of_reuse.push_back(trace->name);
    }
  }
  if (!summary.unfinished.empty()) return summary;
  if (reuse_rates.empty()) reuse_rates = {0};
  summary.footprint_bytes = geometric_mean(footprints);
  summary.overhead = geometric_mean(overheads);
  summary.reuse_rate = geometric_mean(reuse_rates);
  summary.worst_overhead = std::ranges::max(overheads);
  summary.worst_reuse_rate = std::ranges::min(reuse_rates);
  return summary;
}

std::optional<size_t> recommend(const Comparison& comparison) {
  std::optional<size_t> most_reuse;
  for (const Standing& standing : comparison.standings) {
    if (!standing.rank) continue;
    const PolicySummary& policy = comparison.policies[standing.policy];
    if (comparison.reaches_reuse(policy)) return standing.policy;
    if (!most_reuse || policy.reuse_rate > comparison.policies[*most_reuse].reuse_rate) {
      most_reuse = standing.policy;
    }
  }
  return most_reuse;
}

}  // namespace

bool shows_reuse(const TraceRun& trace) {
  return std::ranges::any_of(trace.results, [](const Result& result) {
    return result.placed && !result.plan && !result.failure && result.figures.reuses() > 0;
  });
}

std::vector<Standing> rank_results(const std::vector<Result>& results) {
  std::vector<Score> scores;
  scores.reserve(results.size());
  for (const Result& result : results) {
    scores.push_back({!result.failure && !result.untrustworthy(),
                      static_cast<double>(result.figures.peak_reserved_bytes),
                      result.figures.reuse_rate(), result.plan.has_value()});
  }
  return rank_scores(scores);
}

const PolicySummary* Comparison::yardstick() const {
  const auto found = std::ranges::find_if(policies, [](const PolicySummary& policy) {
    return policy.is_plan && policy.unfinished.empty();
  });
  return found == policies.end() ? nullptr : &*found;
}

bool Comparison::reaches_reuse(const PolicySummary& policy) const {
  // The first test is exact, so rounding in the mean cannot fail a policy that reaches it
  // everywhere.
  const size_t counted = traces - without_reuse.size();
  return policy.unfinished.empty() &&
         (counted > 0 ? policy.short_of_reuse.empty() ||
                            (counted > 1 && policy.reuse_rate >= wanted_reuse.value())
                      : wanted_reuse.billionths == 0);
}

Comparison compare_runs(const std::vector<TraceRun>& traces, Ratio wanted_reuse) {
  std::vector<const TraceRun*> counted;
  std::vector<double> floors;
  for (const TraceRun& trace : traces) {
    if (trace.requests == 0) continue;
    counted.push_back(&trace);
    floors.push_back(static_cast<double>(trace.peak_live_bytes));
  }
  Comparison comparison{wanted_reuse, counted.size()};
  if (counted.empty()) return comparison;

  for (const TraceRun* trace : counted) {
    if (!shows_reuse(*trace)) comparison.without_reuse.push_back(trace->name);
  }
  comparison.peak_live_bytes = geometric_mean(floors);
  std::vector<Score> scores;
  const size_t policies =
      counted.front()->results.size() - (counted.front()->recorded() != nullptr ? 1 : 0);
  for (size_t policy = 0; policy < policies; ++policy) {
    const PolicySummary& summary =
        comparison.policies.emplace_back(summarise_policy(counted, policy, wanted_reuse));
    scores.push_back(
        {summary.unfinished.empty(), summary.footprint_bytes, summary.reuse_rate, summary.is_plan});
  }
  comparison.standings = rank_scores(scores);
  comparison.recommended = recommend(comparison);
  return comparison;
}

}  // namespace vkpool
