#include "verdict/tune_advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/text.h"
#include "verdict/next_step.h"
#include "verdict/wording.h"

namespace vkpool {
namespace {

using Yours = Choice::Yours;

class TuneAdviser {
 public:
  TuneAdviser(const RunReport& report, const Tuning& tuning)
      : report_(report), tuning_(tuning), start_name_(setting_name(tuning.space, 0)) {}

  std::vector<Finding> advise() && {
    if (const TraceRun* refused = first_refused(deciding_traces(report_.traces))) {
      say(Severity::bad, "{} `vkpool profile {}` does.", refusal_warning(*refused),
          refused->words());
    }
    if (tuning_.traces == 0) {
      say(Severity::bad, "There is nothing to tune: no trace has a request.");
    } else if (!tuning_.winner) {
      say(Severity::bad, "No setting finished every trace.");
    } else if (!tuning_.supports_advice) {
      say(Severity::warning, "There is no advice: the trace cannot support a choice.");
    } else {
      advise_on(*tuning_.winner);
    }
    for (const TraceRun& trace : report_.traces) {
      const Result& start = trace.results.front();
      if (!start.sparse || start.sparse->on_device) continue;
      say(Severity::warning, "The options have no effect: {}.",
          describe_sparse_limits(start).front());
      break;
    }
    add_cautions();
    return std::move(findings_);
  }

 private:
  template <typename... Args>
  void say(Severity severity, fmt::format_string<Args...> format, Args&&... args) {
    findings_.push_back({fmt::format(format, std::forward<Args>(args)...), severity});
  }

  std::string name_of(size_t policy) const { return setting_name(tuning_.space, policy); }

  std::string describe_limits() const {
    const Goal& goal = tuning_.goal;
    std::vector<std::string> limits;
    if (goal.min_reuse) limits.push_back(format_percent(goal.min_reuse->value()) + " reuse");
    if (goal.max_footprint) limits.push_back("at most " + format_size(*goal.max_footprint));
    return join(limits, " and ") + (tuning_.traces > 1 ? " on every trace" : "");
  }

  static std::string describe(const TuneScore& score) {
    return fmt::format("{}, at {}", describe_cost(score.candidate.cost),
                       describe_rates(score.reuse_rate, score.candidate.cost.bind_rate()));
  }

  void advise_on(size_t winner) {
    const TuneScore& score = tuning_.scores[winner];
    const std::string figures =
        describe(score) +
        (tuning_.traces > 1 ? ", as geometric means with allocations summed" : "");
    if (!tuning_.goal.is_given()) {
      if (!announce_by_cost(winner, figures)) return;
    } else if (score.meets_goal()) {
      say(Severity::advice, "For the {} with {}, the winner takes {}.",
          tuning_.goal.maximises_reuse() ? "most reuse" : "smallest footprint", describe_limits(),
          figures);
    } else {
      say(Severity::bad, "No setting has {}. The nearest takes {}.", describe_limits(), figures);
    }
    set_against_start(score);
    if (const auto& yours = tuning_.yours; yours && yours->unfinished == 0) {
      say(Severity::info, "Your own allocator takes {}. Against that, the winner {}.",
          describe_cost(*yours), describe_saving(*yours, score.candidate));
    }
    if (const auto next = tuning_.choice.runner_up;
        next && *next != 0 && !tuning_.goal.is_given()) {
      say(Severity::info, "The runner-up is {}, with {}.", name_of(*next),
          describe(tuning_.scores[*next]));
    }
    add_doubts(winner);
    add_outlook(score);
  }

  /// Returns false if the advice is not to use the winner.
  bool announce_by_cost(size_t winner, const std::string& figures) {
    const std::string today = tuning_.yours ? describe_cost(*tuning_.yours) : "";
    if (tuning_.keeps_yours()) {
      say(Severity::advice,
          "Keep yours. It takes {}, and no setting clearly beats it. The best, {}, takes {}.",
          today, name_of(winner), figures);
      return false;
    }
    if (tuning_.choice.yours == Yours::in_doubt) {
      say(Severity::warning,
          "There is no advice, and no saving to claim. Yours takes {} and the best setting {}, but "
          "the two do not count the same memory.",
          today, figures);
      return false;
    }
    if (tuning_.keeps_start()) {
      say(Severity::advice, "Keep {}: no setting that was tried does better. They take {}.",
          start_name_, describe(tuning_.scores[0]));
      if (winner != 0)
        say(Severity::info, "The best setting, {}, takes {}.", name_of(winner), figures);
      return false;
    }
    say(Severity::advice, "The winner, {}, takes {}.", name_of(winner), figures);
    return true;
  }

  void set_against_start(const TuneScore& winner) {
    const TuneScore& start = tuning_.scores[0];
    if (!start.finished) return say(Severity::info, "With {}, it does not finish.", start_name_);
    const double saved = start.footprint_bytes - winner.footprint_bytes;
    if (saved == 0 && start.reuse_rate == winner.reuse_rate)
      return say(Severity::info, "That is no better than {}, so you may keep them.", start_name_);
    const char* fault = start.candidate.cost.churning > 0 ? " and churn" : "";
    if (tuning_.goal.is_given()) fault = start.meets_goal() ? "" : " and miss the limit";
    say(Severity::info, "That is {} ({}) {} than with {}, which take {}{}.",
        format_size(whole_bytes(std::abs(saved))),
        format_percent(std::abs(saved) / start.footprint_bytes), saved >= 0 ? "less" : "more",
        start_name_, describe(start), fault);
  }

  /// Says why the winner may not do as well in the next run.
  void add_doubts(size_t winner) {
    const TuneScore& score = tuning_.scores[winner];
    if (const auto other = tuning_.bad_neighbour) {
      const TuneScore& near = tuning_.scores[*other];
      say(Severity::warning,
          "Its neighbour {} {}, so the winner may only suit these exact sizes. Check it on more "
          "traces before you rely on it.",
          name_of(*other),
          near.finished ? "needs " + format_size(whole_bytes(near.footprint_bytes))
                        : "does not finish");
    }
    if (score.candidate.cost.churning > 0)
      say(Severity::warning, "It churns: {}.", describe_churn(score.candidate.cost));
    if (tuning_.choice.marks[winner] == Choice::Mark::falls_behind)
      say(Severity::warning, "When the growth is carried on, other settings hold up better.");
    if (tuning_.traces == 1) return;
    const TraceRun& worst = report_.traces[tuning_.worst_trace];
    say(Severity::info, "Its worst trace is {}, at {} the live peak.", quote(worst.name),
        format_overhead(worst.results[winner].figures.overhead()));
  }

  /// Says whether the change is worth making.
  void add_outlook(const TuneScore& winner) {
    const TuneScore& start = tuning_.scores[0];
    const bool for_reuse = tuning_.goal.maximises_reuse();
    bool worse = for_reuse ? winner.reuse_rate < start.reuse_rate
                           : winner.footprint_bytes > start.footprint_bytes;
    if (const auto saving = tuning_.left_out_saving; saving && *saving != 0) {
      say(*saving > 0 ? Severity::info : Severity::warning,
          "On a trace left out of the search, its choice takes {} {} than {}.",
          format_percent(std::abs(*saving)), *saving > 0 ? "less" : "more", start_name_);
      worse |= !for_reuse && *saving < 0;
    }
    if (tuning_.goal.is_given() && start.meets_goal() && (worse || !winner.meets_goal())) {
      say(Severity::warning, "So keep {}: they meet the limit, and the winner is no real gain.",
          start_name_);
    }
  }

  void add_cautions() {
    const auto& scores = tuning_.scores;
    const auto failed = std::count_if(scores.begin() + (scores.empty() ? 0 : 1), scores.end(),
                                      std::not_fn(&TuneScore::finished));
    for (const TraceRun& trace : report_.traces) {
      const auto first = std::ranges::find_if(
          trace.results, [](const Result& each) { return each.failure.has_value(); });
      if (failed == 0 || first == trace.results.end()) continue;
      say(Severity::warning, "{} did not finish, such as {} on {}: {}.",
          format_counted(static_cast<uint64_t>(failed), "setting"), first->policy, trace.name,
          first->failure.value_or(Failure{}).message);
      break;
    }
    if (const auto& names = tuning_.without_reuse; !names.empty()) {
      say(Severity::info, "No setting reuses anything on {}, so reuse is not counted there.",
          list_names(names, names.size()));
    }
    for (const std::string& error : report_.errors) say(Severity::bad, "Left out: {}", error);
  }

  const RunReport& report_;
  const Tuning& tuning_;
  std::string start_name_;
  std::vector<Finding> findings_;
};

}  // namespace

std::string setting_name(const Space& space, size_t policy) {
  if (policy == 0)
    return space.start.find(':') == std::string::npos ? "the defaults" : "your settings";
  // The options that were varied come last.
  const std::string& text = space.settings[policy - 1].policy;
  const size_t comma = text.rfind(',' + space.axes.front().option + '=');
  return text.substr((comma == std::string::npos ? text.find(':') : comma) + 1);
}

std::vector<Finding> tune_advice(const RunReport& report, const Tuning& tuning) {
  return TuneAdviser(report, tuning).advise();
}

std::optional<Environment> winning_environment(const RunReport& report, const Tuning& tuning) {
  std::string conf;
  for (const TraceRun& trace : report.traces) {
    const std::optional<ModelCheck>& check = trace.results.front().model_check;
    if (check && !check->supports_advice()) return std::nullopt;
    if (check && conf.empty()) conf = check->conf;
  }
  return environment_for(tuning.space.policies()[tuning.winner.value()], conf);
}

}  // namespace vkpool
