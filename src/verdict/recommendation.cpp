#include "verdict/recommendation.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/text.h"
#include "policy/torch/model.h"
#include "verdict/next_step.h"
#include "verdict/torch_advice.h"
#include "verdict/wording.h"

namespace vkpool {
namespace {

using Mark = Choice::Mark;
using Yours = Choice::Yours;

class Adviser {
 public:
  Adviser(const RunReport& report, const Comparison& comparison)
      : comparison_(comparison),
        choice_(comparison.choice),
        traces_(deciding_traces(report.traces)),
        refused_(first_refused(traces_)),
        chosen_(comparison.recommended()),
        torch_(torch_advice(report, comparison)) {}

  std::vector<std::string> advise() && {
    if (refused_ != nullptr) sentences_.push_back(refusal_warning(*refused_));
    // What a PyTorch user can do comes first. Other allocators only show what is possible.
    if (torch_)
      sentences_.push_back(describe_advice(*torch_) +
                           (comparison_.traces > 1 && torch_->names_a_setting()
                                ? " These sizes are summed over the traces."
                                : ""));
    if (chosen_ == nullptr) {
      explain_why_none();
      return std::move(sentences_);
    }
    if (comparison_.keeps_yours()) {
      advise_keeping();
    } else {
      advise_change();
    }
    add_longer_run();
    add_smaller_that_churns();
    add_worst_trace();
    add_own_allocators();
    add_offline_plan();
    add_left_out();
    sentences_.push_back(next_step(traces_, comparison_, torch_));
    return std::move(sentences_);
  }

 private:
  template <typename... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) {
    sentences_.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  const PolicySummary* policy_at(std::optional<size_t> index) const {
    return index ? &comparison_.policies[*index] : nullptr;
  }

  /// Returns the smallest policy with this mark that is smaller than the chosen policy.
  std::optional<size_t> smallest_marked(Mark mark) const {
    for (const Standing& standing : comparison_.standings) {
      const PolicySummary& policy = comparison_.policies[standing.policy];
      if (standing.rank && choice_.marks[standing.policy] == mark &&
          policy.footprint_bytes < chosen_->footprint_bytes)
        return standing.policy;
    }
    return std::nullopt;
  }

  static std::string describe(const PolicySummary& policy) {
    return fmt::format("{} ({} the live peak) and {}, at {}",
                       format_size(whole_bytes(policy.footprint_bytes)),
                       format_overhead(policy.overhead), describe_calls(policy.candidate.cost),
                       describe_rates(policy.reuse_rate, policy.candidate.cost.bind_rate()));
  }

  std::string scope() const {
    if (comparison_.traces == 1) return "";
    return fmt::format(", as geometric means over {} traces, with allocations summed",
                       comparison_.traces);
  }

  void explain_why_none() {
    if (comparison_.traces == 0)
      return say("There is nothing to recommend: no trace has a request.");
    if (!comparison_.supports_advice) {
      const Result* yours = traces_.front()->recorded();
      const bool inconsistent =
          yours != nullptr && yours->figures.peak_reserved_bytes < yours->figures.peak_live_bytes;
      return say("There is no advice, and no saving to claim: {}.",
                 inconsistent ? "the file is inconsistent"
                              : "with no lifetimes, nothing shows what a pool could reuse");
    }
    if (const PolicySummary* best = policy_at(choice_.best); best != nullptr && comparison_.yours) {
      return say(
          "There is no advice, and no saving to claim. Yours takes {} and {} takes {}, but the "
          "two do not count the same memory.{}",
          format_size(whole_bytes(comparison_.yours->footprint_bytes)), best->policy,
          format_size(whole_bytes(best->footprint_bytes)),
          comparison_.traces > 1 ? " Those are means; some of the traces may give advice alone."
                                 : "");
    }
    say("There is nothing to recommend: no {}policy finished {}.",
        comparison_.offline_plan() != nullptr ? "online " : "",
        comparison_.traces == 1 ? "the trace" : "every trace");
    std::vector<std::string> hopeless;
    for (const TraceRun* trace : traces_) {
      if (std::ranges::all_of(trace->results,
                              [](const Result& each) { return each.failure || each.plan; }))
        hopeless.push_back(trace->name);
    }
    if (comparison_.traces > 1 && !hopeless.empty())
      say("No policy finished {}.", list_names(hopeless, hopeless.size()));
    for (const TraceRun* trace : traces_) {
      const uint64_t budget = trace->results.front().budget_bytes.value_or(UINT64_MAX);
      if (trace->floor_bytes() <= budget) continue;
      return say("No policy could: the live peak of {} alone is {}, which is above the budget.",
                 quote(trace->name), format_size(trace->floor_bytes()));
    }
  }

  void advise_keeping() {
    if (refused_ != nullptr || (torch_ && torch_->names_a_setting())) {
      say("No other allocator clearly beats yours, which today takes {}{}.", describe(*chosen_),
          scope());
    } else {
      say("Keep yours. It takes {}{}, and no policy clearly beats it.", describe(*chosen_),
          scope());
    }
    if (constexpr double kNoRoom = 1.02;
        chosen_->worst_overhead <= kNoRoom && refused_ == nullptr) {
      say("{}Nearly all that it holds at the peak is live, so no pool can help.",
          chosen_->reuse_rate == 0 ? "Nothing is ever reused. " : "");
    }
    const PolicySummary* best = policy_at(choice_.best);
    if (best == nullptr) return;
    const Cost& yours = chosen_->candidate.cost;
    const Cost& cost = best->candidate.cost;
    std::string drawback;
    if (cost.churning > yours.churning) {
      drawback = ", but churns";
    } else if (cost.device_calls() > yours.device_calls() && is_clearly_smaller(cost, yours)) {
      drawback =
          ", but for " + format_counted(cost.device_calls() - yours.device_calls(),
                                        cost.binds > 0 ? "more device call" : "more allocation");
    }
    say("The runner-up is {}, with {}, which {}{}.", best->policy, describe_cost(cost),
        describe_saving(yours, best->candidate), drawback);
  }

  void advise_change() {
    const bool is_out_of_reach = torch_ && !is_torch_model(chosen_->policy);
    say("{} {}. {}: {}{}.", is_out_of_reach ? "In a runtime of your own, use" : "Use",
        chosen_->policy, comparison_.typed_reuse ? reason_by_reuse() : reason_by_cost(),
        describe(*chosen_), scope());
    if (comparison_.typed_reuse) add_notes_on_reuse();
    if (chosen_->candidate.cost.churning > 0) {
      say("{} churns{}: {} makes {}.",
          comparison_.typed_reuse ? "It" : "Every policy that finished",
          comparison_.traces > 1 ? " on some trace" : "", chosen_->policy,
          describe_churn(chosen_->candidate.cost));
    }
    if (comparison_.yours) set_against(*comparison_.yours);
    if (chosen_->uses_sparse) add_choice_without_sparse();
    const PolicySummary* next = policy_at(choice_.runner_up);
    if (next != nullptr &&
        !(chosen_->uses_sparse && next == comparison_.recommended_without_sparse()))
      say("The runner-up is {}, with {}.", next->policy, describe(*next));
  }

  void add_choice_without_sparse() {
    const PolicySummary* plain = comparison_.recommended_without_sparse();
    std::string instead = "No other policy here can be advised without it.";
    if (comparison_.yours && plain == &*comparison_.yours) {
      instead = "Without it, keep yours.";
    } else if (plain != nullptr) {
      instead = fmt::format("Without it, use {}, with {}.", plain->policy, describe(*plain));
    }
    const Cost& cost = chosen_->candidate.cost;
    constexpr double kManyBinds = 1000;
    const std::string price =
        fraction(cost.binds, cost.traces) < kManyBinds
            ? ""
            : fmt::format("It binds often: at 1 ms each, the program would wait {:.1f} s in all. ",
                          fraction(cost.binds, 1000));
    say("{} needs sparse binding, which Mali and Apple GPUs lack and some drivers make slow; "
        "`vkpool devices` measures it. {}{}",
        chosen_->policy, price, instead);
  }

  std::string reason_by_cost() const {
    if (comparison_.sparse_saves_little)
      return "It is about as small as any, and needs no sparse binding";
    if (const PolicySummary* smaller = policy_at(smallest_marked(Mark::eligible))) {
      const bool binds = smaller->candidate.cost.binds + chosen_->candidate.cost.binds > 0;
      const char* calls = binds ? "device calls" : "allocations";
      // On a small trace, a few MB are a large share.
      constexpr double kNoticeablyLarger = 1.25;
      if (chosen_->footprint_bytes < kNoticeablyLarger * smaller->footprint_bytes)
        return fmt::format("It is about as small as any, with fewer {}", calls);
      return fmt::format(
          "It has fewer {} than {}, which takes {} less", calls, smaller->policy,
          format_size(static_cast<uint64_t>(chosen_->footprint_bytes - smaller->footprint_bytes)));
    }
    if (smallest_marked(Mark::falls_behind))
      return "It is the smallest of those that hold up as the sizes grow";
    if (smallest_marked(Mark::churns)) return "It is the smallest of those that do not churn";
    return "No policy that finished is smaller";
  }

  std::string reason_by_reuse() const {
    const std::string wanted = format_percent(comparison_.wanted_reuse().value());
    if (comparison_.reaches_reuse(*chosen_))
      return fmt::format("It has the smallest footprint of the policies that reach {} reuse",
                         wanted);
    if (chosen_->reuse_rate == 0)
      return "Reuse cannot decide here, and it has the smallest footprint";
    return fmt::format("No policy that finished reaches {} reuse, and it has the most", wanted);
  }

  void add_notes_on_reuse() {
    if (const auto& names = chosen_->short_of_reuse;
        comparison_.reaches_reuse(*chosen_) && !names.empty()) {
      say("It falls short of that reuse on {}, down to {}.", list_names(names, names.size()),
          format_percent(chosen_->worst_reuse_rate));
    }
    const PolicySummary* smaller = nullptr;
    for (const Standing& standing : comparison_.standings) {
      const PolicySummary& other = comparison_.policies[standing.policy];
      if (standing.rank && other.footprint_bytes < chosen_->footprint_bytes &&
          (smaller == nullptr || other.reuse_rate > smaller->reuse_rate))
        smaller = &other;
    }
    if (smaller != nullptr)
      say("If less reuse will do, {} needs only {}.", smaller->policy, describe(*smaller));
  }

  void set_against(const PolicySummary& yours) {
    const Cost& cost = yours.candidate.cost;
    if (choice_.yours == Yours::unfinished) return say("Your own allocator does not fit.");
    say("Yours takes {}{}. Against that, {} {}.", describe_cost(cost),
        cost.churning > 0 ? ", and it churns" : "", chosen_->policy,
        describe_saving(cost, chosen_->candidate));
  }

  /// Of the policy's longer runs, the one with the highest overhead. Null if it has none.
  const LongerRun* worst_longer_run(size_t policy) const {
    const auto badness = [](const LongerRun& run) {
      return std::pair(!run.finished, fraction(run.peak_reserved_bytes, run.peak_live_bytes));
    };
    const LongerRun* worst = nullptr;
    for (const TraceRun* trace : traces_) {
      const auto& run = trace->results[policy].longer_run;
      if (run && (worst == nullptr || badness(*worst) < badness(*run))) worst = &*run;
    }
    return worst;
  }

  static std::string describe(const LongerRun& run) {
    const std::string overhead =
        format_overhead(fraction(run.peak_reserved_bytes, run.peak_live_bytes));
    return run.finished ? fmt::format("needs {} the live peak", overhead)
                        : fmt::format("passes {} the live peak before the end", overhead);
  }

  std::string compare_longer_runs(size_t best, const LongerRun& own) const {
    if (comparison_.keeps_yours())
      return " Yours cannot be run further, so record a longer run to be sure.";
    if (choice_.marks[best] == Mark::falls_behind)
      return " Others hold up better; without --min-reuse-rate, one of them is chosen.";
    if (!own.finished) return " So it does not hold up, and nor does any that it is set against.";
    const std::optional<size_t> behind = smallest_marked(Mark::falls_behind);
    const LongerRun* run = behind ? worst_longer_run(*behind) : nullptr;
    if (!behind || run == nullptr) return "";
    const PolicySummary& other = comparison_.policies[*behind];
    const bool churns = run->finished && other.candidate.longer.churning >
                                             comparison_.policies[best].candidate.longer.churning;
    return fmt::format(" {} is smaller here, but then {}.", other.policy,
                       churns ? "churns" : describe(*run));
  }

  void add_longer_run() {
    if (!choice_.best) return;
    const size_t best = *choice_.best;
    if (const LongerRun* own = worst_longer_run(best)) {
      say("With the growth carried on for {} times as long, {} {}.{}", own->times,
          comparison_.policies[best].policy, describe(*own), compare_longer_runs(best, *own));
    }
  }

  void add_smaller_that_churns() {
    const PolicySummary* churner = policy_at(smallest_marked(Mark::churns));
    if (churner == nullptr || comparison_.typed_reuse ||
        !is_clearly_smaller(churner->candidate.comparable, chosen_->candidate.comparable))
      return;
    say("{} needs only {}, but it churns: {}.", churner->policy,
        format_size(whole_bytes(churner->footprint_bytes)),
        describe_churn(churner->candidate.cost));
  }

  void add_worst_trace() {
    if (comparison_.traces == 1) return;
    say("The worst trace for {} is {}, at {} the live peak.",
        comparison_.keeps_yours() ? "yours" : chosen_->policy, quote(chosen_->worst_trace),
        format_overhead(chosen_->worst_overhead));
  }

  /// Traces may be of different programs, and a mean must not speak for one that it does not suit.
  void add_own_allocators() {
    if (comparison_.traces == 1) return;
    std::vector<std::string> exceptions;
    for (const TraceRun* trace : traces_) {
      if (trace->recorded() == nullptr) continue;
      const Comparison alone = compare_runs({{.name = trace->name,
                                              .requests = trace->requests,
                                              .peak_live_bytes = trace->floor_bytes(),
                                              .results = trace->results}},
                                            comparison_.typed_reuse);
      if (alone.recommended() != nullptr && alone.keeps_yours() != comparison_.keeps_yours())
        exceptions.push_back(trace->name);
    }
    if (exceptions.empty()) return;
    say("On {}, {}.", list_names(exceptions, exceptions.size()),
        comparison_.keeps_yours()
            ? "a policy does beat yours; compare that alone to see which"
            : "no policy clearly beats your own allocator, so keep yours there");
  }

  void add_offline_plan() {
    const PolicySummary* plan = comparison_.offline_plan();
    if (plan == nullptr) return;
    say("With every lifetime known ahead, a plan needs {}; {} takes {} that.",
        format_size(whole_bytes(plan->footprint_bytes)),
        comparison_.keeps_yours() ? "yours" : chosen_->policy,
        format_overhead(chosen_->footprint_bytes / plan->footprint_bytes));
  }

  void add_traces_without_reuse() {
    std::vector<std::string> nothing_to_reuse;
    std::vector<std::string> pools_failed;
    for (const TraceRun* trace : traces_) {
      if (shows_reuse(*trace)) continue;
      const bool tried = std::ranges::any_of(trace->results, [](const Result& result) {
        return result.placed && !result.plan && result.figures.reuses() > 0;
      });
      (tried ? pools_failed : nothing_to_reuse).push_back(trace->name);
    }
    if (!pools_failed.empty()) {
      say("No policy finished {} while reusing memory: a pool needs more room there.",
          list_names(pools_failed, pools_failed.size()));
    }
    if (!nothing_to_reuse.empty() && comparison_.without_reuse.size() < comparison_.traces) {
      say("No policy reuses anything on {}, so the means of reuse leave that out.",
          list_names(nothing_to_reuse, nothing_to_reuse.size()));
    }
  }

  void add_left_out() {
    if (const auto& names = comparison_.unsupported; !names.empty())
      say("The means leave out {}, which cannot support advice.", list_names(names, names.size()));
    add_traces_without_reuse();
    std::map<std::vector<std::string>, std::vector<std::string>> policies_by_traces;
    for (const PolicySummary& policy : comparison_.policies) {
      if (!policy.unfinished.empty())
        policies_by_traces[policy.unfinished].push_back(policy.policy);
    }
    for (const auto& [names, policies] : policies_by_traces) {
      say("{} {} did not finish {}.", join(policies),
          policies.size() == 1 ? "is ruled out: it" : "are ruled out: they",
          list_names(names, names.size()));
    }
  }

  const Comparison& comparison_;
  const Choice& choice_;
  std::vector<const TraceRun*> traces_;
  const TraceRun* refused_;
  const PolicySummary* chosen_;
  std::optional<TorchAdvice> torch_;
  std::vector<std::string> sentences_;
};

}  // namespace

std::optional<TorchAdvice> torch_advice(const RunReport& report, const Comparison& comparison) {
  const std::vector<const TraceRun*> traces = deciding_traces(report.traces);
  // After a refusal the question is what would have survived, which the profile answers.
  return comparison.supports_advice && first_refused(traces) == nullptr ? advise_on_torch(traces)
                                                                        : std::nullopt;
}

std::vector<std::string> recommendation(const RunReport& report, const Comparison& comparison) {
  return Adviser(report, comparison).advise();
}

}  // namespace vkpool
