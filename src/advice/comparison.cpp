#include "advice/comparison.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "advice/caveats.h"
#include "core/logarithm.h"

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

/// The result is exact for one value, and is 0 if any value is 0.
double geometric_mean(const std::vector<double>& values) {
  if (values.size() == 1) return values.front();
  double sum = 0;
  for (const double value : values) sum += portable_log(value);
  return portable_exp(sum / static_cast<double>(values.size()));
}

/// `policy` may be the index of `recorded`.
PolicySummary summarise_policy(const std::vector<const TraceRun*>& traces, size_t policy,
                               Ratio wanted_reuse) {
  PolicySummary summary{traces.front()->results[policy].policy,
                        traces.front()->results[policy].plan.has_value()};
  std::vector<double> overheads;
  std::vector<double> reuse_rates;
  double worst_reuse_rate = 1;
  for (const TraceRun* trace : traces) {
    const Result& result = trace->results[policy];
    const Figures& figures = result.figures;
    summary.candidate += candidate_of(result, trace->recorded());
    summary.uses_sparse = summary.uses_sparse || result.uses_sparse();
    if (result.failure || result.untrustworthy()) {
      summary.unfinished.push_back(trace->name);
      continue;
    }
    overheads.push_back(figures.overhead().value_or(1));
    if (!shows_reuse(*trace) && (result.placed || figures.reuses() == 0)) continue;
    reuse_rates.push_back(reuse_rate_for_mean(figures));
    if (figures.reuse_rate() <= worst_reuse_rate) summary.worst_reuse_trace = trace->name;
    worst_reuse_rate = std::min(worst_reuse_rate, figures.reuse_rate());
    if (wanted_reuse.compare(figures.reuses(), figures.requests) < 0) {
      summary.short_of_reuse.push_back(trace->name);
    }
  }
  if (!summary.unfinished.empty()) return summary;
  const Cost& cost = summary.candidate.cost;
  summary.footprint_bytes = cost.footprint();
  summary.overhead = geometric_mean(overheads);
  const auto worst = std::ranges::max_element(overheads);
  summary.worst_overhead = *worst;
  summary.worst_trace = traces[static_cast<size_t>(worst - overheads.begin())]->name;
  summary.worst_reuse_rate = reuse_rates.empty() ? 0 : worst_reuse_rate;
  summary.reuse_rate = reuse_rates.size() < 2 || cost.allocations == cost.requests
                           ? summary.worst_reuse_rate
                           : geometric_mean(reuse_rates);
  return summary;
}

bool may_be_chosen(const PolicySummary& policy, bool with_sparse) {
  return !policy.is_plan && !policy.is_repeat && (with_sparse || !policy.uses_sparse);
}

/// Returns the smallest policy that reaches the wanted reuse, or else the policy with the most
/// reuse.
std::optional<size_t> best_by_reuse(const Comparison& comparison, bool with_sparse,
                                    std::optional<size_t> except) {
  std::optional<size_t> most_reuse;
  for (const Standing& standing : comparison.standings) {
    const PolicySummary& policy = comparison.policies[standing.policy];
    if (!standing.rank || standing.policy == except || !may_be_chosen(policy, with_sparse))
      continue;
    if (comparison.reaches_reuse(policy)) return standing.policy;
    if (!most_reuse || policy.reuse_rate > comparison.policies[*most_reuse].reuse_rate) {
      most_reuse = standing.policy;
    }
  }
  return most_reuse;
}

/// The marks stay, so that the advice can warn of what the usual rule would have set aside.
void steer_by_reuse(const Comparison& comparison, bool with_sparse, Choice& choice) {
  using Yours = Choice::Yours;
  choice.best = best_by_reuse(comparison, with_sparse, std::nullopt);
  choice.runner_up = best_by_reuse(comparison, with_sparse, choice.best);
  if (!comparison.yours || !choice.best || choice.yours == Yours::unfinished) return;
  const PolicySummary& yours = *comparison.yours;
  const PolicySummary& best = comparison.policies[*choice.best];
  const bool enough_reuse =
      comparison.reaches_reuse(yours) ||
      (!comparison.reaches_reuse(best) && yours.reuse_rate >= best.reuse_rate);
  choice.yours =
      enough_reuse && yours.footprint_bytes <= best.footprint_bytes ? Yours::kept : Yours::beaten;
}

Choice choose_among(const Comparison& comparison, bool with_sparse) {
  std::vector<Candidate> candidates;
  for (const PolicySummary& policy : comparison.policies)
    candidates.emplace_back(policy.candidate).cost.unfinished +=
        may_be_chosen(policy, with_sparse) ? 0 : 1;
  Choice choice =
      choose(candidates,
             comparison.yours ? std::optional(comparison.yours->candidate.cost) : std::nullopt);
  if (comparison.typed_reuse) steer_by_reuse(comparison, with_sparse, choice);
  return choice;
}

/// A saving must be worth the feature. Without a bind it is also chance, unless it is clear.
bool sparse_saves_little(const Comparison& comparison) {
  const Choice& with = comparison.choice;
  const Choice& without = comparison.choice_without_sparse;
  if (comparison.typed_reuse || !with.best || !without.best || with.yours != without.yours ||
      !comparison.policies[*with.best].uses_sparse ||
      with.marks[*without.best] != Choice::Mark::eligible)
    return false;
  const Cost& sparse = comparison.policies[*with.best].candidate.cost;
  const Cost& plain = comparison.policies[*without.best].candidate.cost;
  return !is_notably_smaller(sparse, plain) ||
         (sparse.binds == 0 && !is_clearly_smaller(sparse, plain));
}

void mark_repeats(const std::vector<const TraceRun*>& traces,
                  std::vector<PolicySummary>& policies) {
  const auto repeats = [&](size_t policy, size_t other) {
    return std::ranges::all_of(traces, [&](const TraceRun* trace) {
      const Result& own = trace->results[policy];
      const Result& others = trace->results[other];
      return own.sparse && !own.uses_sparse() && !others.sparse && own.figures == others.figures;
    });
  };
  for (size_t policy = 0; policy < policies.size(); ++policy) {
    for (size_t other = 0; other < policies.size(); ++other)
      policies[policy].is_repeat = policies[policy].is_repeat || repeats(policy, other);
  }
}

}  // namespace

bool shows_reuse(const TraceRun& trace) {
  return std::ranges::any_of(trace.results, [](const Result& result) {
    return result.placed && !result.plan && !result.failure && result.figures.reuses() > 0;
  });
}

double reuse_rate_for_mean(const Figures& figures) {
  return std::max(figures.reuse_rate(), fraction(1, 2 * figures.requests));
}

bool supports_advice(const TraceRun& trace) {
  const Result* yours = trace.recorded();
  if (yours != nullptr && !yours->failure &&
      yours->figures.peak_reserved_bytes < yours->figures.peak_live_bytes)
    return false;
  return trace.results.empty() ||
         !has_caveat(trace.results.front().caveats, caveat_kind::kNoHistory);
}

std::vector<const TraceRun*> deciding_traces(const std::vector<TraceRun>& traces) {
  std::vector<const TraceRun*> deciding;
  for (const TraceRun& trace : traces) {
    if (trace.requests > 0) deciding.push_back(&trace);
  }
  const auto is_unsupported = [](const TraceRun* trace) { return !supports_advice(*trace); };
  if (!std::ranges::all_of(deciding, is_unsupported)) std::erase_if(deciding, is_unsupported);
  return deciding;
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

const PolicySummary* Comparison::winner_of(const Choice& among) const {
  if (!supports_advice || among.yours == Choice::Yours::in_doubt) return nullptr;
  if (yours && among.yours == Choice::Yours::kept) return &*yours;
  return among.best ? &policies[*among.best] : nullptr;
}

const PolicySummary* Comparison::offline_plan() const {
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
                            (counted > 1 && policy.reuse_rate >= wanted_reuse().value())
                      : wanted_reuse().billionths == 0);
}

Comparison compare_runs(const std::vector<TraceRun>& traces, std::optional<Ratio> typed_reuse) {
  const std::vector<const TraceRun*> deciding = deciding_traces(traces);
  Comparison comparison{typed_reuse, deciding.size()};
  if (deciding.empty()) return comparison;
  comparison.supports_advice = supports_advice(*deciding.front());
  for (const TraceRun& trace : traces) {
    if (trace.requests > 0 && !supports_advice(trace)) comparison.unsupported.push_back(trace.name);
  }

  std::vector<double> floors;
  for (const TraceRun* trace : deciding) {
    floors.push_back(static_cast<double>(trace->floor_bytes()));
    if (!shows_reuse(*trace)) comparison.without_reuse.push_back(trace->name);
  }
  comparison.peak_live_bytes = geometric_mean(floors);
  std::vector<Score> scores;
  const size_t policies =
      deciding.front()->results.size() - (deciding.front()->recorded() != nullptr ? 1 : 0);
  for (size_t policy = 0; policy < policies; ++policy) {
    const PolicySummary& summary = comparison.policies.emplace_back(
        summarise_policy(deciding, policy, comparison.wanted_reuse()));
    scores.push_back(
        {summary.unfinished.empty(), summary.footprint_bytes, summary.reuse_rate, summary.is_plan});
  }
  comparison.standings = rank_scores(scores);
  if (std::ranges::all_of(deciding, &TraceRun::recorded)) {
    comparison.yours = summarise_policy(deciding, policies, comparison.wanted_reuse());
    comparison.yours->policy = "recorded";
  }
  mark_repeats(deciding, comparison.policies);
  comparison.choice = choose_among(comparison, /*with_sparse=*/true);
  comparison.choice_without_sparse = choose_among(comparison, /*with_sparse=*/false);
  comparison.sparse_saves_little = sparse_saves_little(comparison);
  if (comparison.sparse_saves_little) comparison.choice = comparison.choice_without_sparse;
  return comparison;
}

}  // namespace vkpool
