#include "gate/gate.h"

#include <algorithm>
#include <set>

namespace vkpool {
namespace {

/// Returns any problem that makes a run's figures useless as a baseline or for comparison with one.
std::optional<Problem> problem_of_run(const Result& result) {
  if (result.cut_short) {
    return Problem{"cut_short",
                   "the recording was cut short, so its peak may be missing; record it again"};
  }
  if (result.failure) {
    return Problem{"unfinished", fmt::format("the policy did not finish: {} at event {}: {}",
                                             to_string(result.status()), result.failed_event,
                                             result.failure->message)};
  }
  if (result.untrustworthy()) {
    return Problem{"validation", "the validation layer complained: " +
                                     join(result.driver->validation_messages, "; ")};
  }
  if (result.figures.requests == 0) {
    return Problem{"no_requests",
                   "the trace has no requests; check that the program ran and was recorded"};
  }
  return std::nullopt;
}

std::optional<Problem> problem_of_entry(const Measurement& run, const Measurement& entry) {
  const auto budget = [](const Result& result) {
    return result.budget_bytes ? format_exact_size(*result.budget_bytes) : "none";
  };
  const auto differs = [](const std::string& what) {
    return Problem{"different_settings", "the baseline was made with other settings: " + what,
                   true};
  };
  const Result& old = entry.result;
  if (old.failure || old.cut_short || old.figures.requests == 0) {
    return Problem{"unusable_entry",
                   "the baseline's own run did not finish, was cut short or had no requests", true};
  }
  if (old.half_precision) return differs("--fp16");
  if (old.assumed_memory != run.result.assumed_memory)
    return differs(old.assumed_memory.empty() ? "no --assume-memory"
                                              : "--assume-memory " + printable(old.assumed_memory));
  if (old.budget_bytes != run.result.budget_bytes)
    return differs(
        fmt::format("its budget is {}, and this run's is {}", budget(old), budget(run.result)));
  if (entry.warmup && entry.warmup != run.warmup)
    return differs(fmt::format("--warmup {}", *entry.warmup));
  return std::nullopt;
}

/// Returns true if memory that the baseline kept throughout, such as weights, is missing from this
/// run, and the peak fell with it.
bool lost_what_it_kept(const Measurement& run, const Measurement& entry) {
  const Figures& now = run.result.figures;
  const Figures& then = entry.result.figures;
  const uint64_t leaked = entry.summary ? entry.summary->leaked_bytes.value_or(0) : 0;
  uint64_t kept = then.final_live_bytes - std::min(then.final_live_bytes, leaked);
  if (now.final_live_bytes > kept / 10) kept = 0;
  if (entry.summary && run.summary && !run.summary->tags.named.contains("weights")) {
    const auto weights = entry.summary->tags.named.find("weights");
    if (weights != entry.summary->tags.named.end())
      kept = std::max(kept, weights->second.most_live);
  }
  return kept >= then.peak_live_bytes / 4 && then.peak_live_bytes - now.peak_live_bytes >= kept / 2;
}

/// A fall that comes from seeing less of the program is no gain, and would hide the next rise.
std::optional<Problem> problem_of_fall(const Measurement& run, const Measurement& entry) {
  const Fraction now{run.result.figures.peak_live_bytes};
  const Fraction then{entry.result.figures.peak_live_bytes};
  if (!(now.grown_by(kDefaultFootprintGrowth) < then)) return std::nullopt;
  std::string cause;
  if (entry.summary && entry.summary->blind_spots && run.summary && run.summary->blind_spots) {
    const BlindSpots& before = *entry.summary->blind_spots;
    const BlindSpots& after = *run.summary->blind_spots;
    if (after.uncounted_resources > before.uncounted_resources)
      cause = "it leaves more resources out";
    for (const std::string& kind : after.caveat_kinds) {
      // Aliasing also causes the `uncounted` caveat, and is a real saving.
      if (kind != caveat_kind::kUncounted && !before.caveat_kinds.contains(kind))
        cause = "it has a new caveat, " + quote(kind);
    }
  }
  if (cause.empty() && lost_what_it_kept(run, entry))
    cause = "it lacks what the baseline's run kept throughout, such as weights";
  if (cause.empty()) return std::nullopt;
  return Problem{"counts_less",
                 fmt::format("the live peak fell from {} to {}, but memory is no longer counted: "
                             "{}. Check how the trace was recorded",
                             format_size(then.floor()), format_size(now.floor()), cause),
                 true};
}

/// A real device's heap sizes follow the machine's memory and settings, so they do not count.
std::optional<Problem> problem_of_device(const Json& devices, const Json& device) {
  for (const Json& old : devices) {
    if (old["id"] != device["id"]) continue;
    for (const char* key : {"limits", "memory_types", "heaps", "requirements", "sparse_binding"}) {
      if (key == std::string_view("heaps") && device["type"] != "simulated") continue;
      if (!old.contains(key) || !device.contains(key) ||
          nlohmann::json(old[key]) == nlohmann::json(device[key]))
        continue;
      return Problem{
          kDifferentDevice,
          fmt::format("this is a different device: it has the baseline's name, but other '{}'",
                      key),
          true};
    }
  }
  return std::nullopt;
}

Problem problem_of_absence(const Baseline& baseline, const Result& result) {
  std::vector<std::string> devices;
  for (const Baseline::Entry& entry : baseline.entries) {
    const Result& old = entry.run.result;
    if (old.trace == result.trace && old.policy == result.policy)
      devices.push_back(quote(old.device));
  }
  if (devices.empty()) return {"no_entry", "the baseline has no entry for this result", true};
  return {
      kDifferentDevice,
      fmt::format("this is a different device: the baseline has entries for {}, and none for {}",
                  join(devices), quote(result.device)),
      true};
}

}  // namespace

bool Judgement::improved() const {
  const bool shorter = explanation && explanation->length_changed() &&
                       explanation->requests_after < explanation->requests_before;
  // A widened baseline is the worst of several runs, so most runs are better.
  const bool widened = baseline != nullptr && baseline->widened_overhead;
  const bool counts_less = baseline != nullptr && problem_of_fall(run, *baseline);
  return passed() && !shorter && !widened && !counts_less &&
         std::ranges::any_of(checks, [](const Check& check) {
           if (!check.value || !check.baseline) return false;
           if (check.gauge.metric == Metric::reuse)
             return *check.baseline < check.value->lowered_by(kDefaultReuseDrop);
           return (check.gauge.metric == Metric::footprint ||
                   check.gauge.metric == Metric::live_at_end) &&
                  check.value->grown_by(kDefaultFootprintGrowth) < *check.baseline;
         });
}

bool Judgement::differs_only_in_order() const {
  if (baseline == nullptr || !baseline->summary || !run.summary) return false;
  const Summary& before = *baseline->summary;
  return before.fingerprint != run.summary->fingerprint && before.contents == run.summary->contents;
}

bool Judgement::newly_leaks() const {
  return explanation && explanation->has_names &&
         baseline->summary->leaked_bytes.value_or(0) == 0 && run.summary->leaked_bytes > 0;
}

bool GateReport::ends_with_update() const {
  return std::ranges::all_of(problems, &Problem::ends_with_update) &&
         std::ranges::all_of(judgements, [](const Judgement& judgement) {
           return (!judgement.problem || judgement.problem->ends_with_update) &&
                  std::ranges::none_of(judgement.checks, &Check::breaks_absolute);
         });
}

Judgement Gate::judge(Result result, const Summariser& trace, const ReplayLog& log) const {
  result.trace = as_stored(result.trace);
  Summary summary = trace.summarise(log, result.figures.peak_reserved_bytes);
  Judgement judgement{{result, trace.warmup(), std::move(summary)}, trace.index().trace().path};
  judgement.problem = problem_of_run(result);
  if (judgement.problem) return judgement;

  const Baseline::Entry* entry = baseline.find(result.trace, result.policy, result.device);
  std::optional<Problem> mismatch = entry == nullptr ? problem_of_absence(baseline, result)
                                                     : problem_of_entry(judgement.run, entry->run);
  if (!mismatch) mismatch = problem_of_device(baseline.devices, devices.at(result.device));
  if (!mismatch) {
    judgement.baseline = &entry->run;
    judgement.explanation = explain(entry->run, judgement.run);
    if (!updating || widening) judgement.problem = problem_of_fall(judgement.run, entry->run);
  } else if (!updating) {
    judgement.problem = mismatch;
  }

  judgement.checks = check_limits(judgement.run, updating ? nullptr : judgement.baseline,
                                  limits_file.limits_for(result.trace, result.policy, flags));
  for (Check& check : judgement.checks) {
    if (judgement.baseline != nullptr) check.baseline = check.gauge.read(*judgement.baseline);
    if (check.outcome == Check::Outcome::broken)
      check.first_over = find_first_over(check, result.figures, trace, log);
    if (check.failed()) judgement.run.result.broken_limits.push_back(check.message);
  }
  return judgement;
}

std::vector<const Baseline::Entry*> Gate::entries_without(
    const std::vector<Judgement>& judgements) const {
  std::set<const Baseline::Entry*> matched;
  for (const Judgement& judgement : judgements) {
    const Result& result = judgement.run.result;
    matched.insert(baseline.find(result.trace, result.policy, result.device));
  }
  std::vector<const Baseline::Entry*> others;
  for (const Baseline::Entry& entry : baseline.entries) {
    if (!matched.contains(&entry)) others.push_back(&entry);
  }
  return others;
}

std::vector<Problem> Gate::absent_entries(const std::vector<Judgement>& judgements) const {
  std::vector<Problem> problems;
  for (const Baseline::Entry* entry : entries_without(judgements)) {
    const Result& old = entry->run.result;
    const auto names_it = [&](const Judgement& judgement) {
      const Result& result = judgement.run.result;
      return judgement.problem && judgement.problem->kind == kDifferentDevice &&
             result.trace == old.trace && result.policy == old.policy;
    };
    if (std::ranges::any_of(judgements, names_it)) continue;
    problems.push_back(
        {"no_result",
         fmt::format("the baseline has this entry, on {}, but the run has no result for it; add "
                     "its trace, policy or device, or use --partial",
                     old.device),
         true, old.trace, old.policy, old.device});
  }
  return problems;
}

std::vector<Problem> Gate::unused_overrides(const std::vector<Judgement>& judgements,
                                            bool baseline_stays) const {
  std::vector<Problem> problems;
  for (const LimitsFile::Override& each : limits_file.overrides) {
    const auto applies = [&](const Measurement& run) {
      return each.applies_to(run.result.trace, run.result.policy);
    };
    if (std::ranges::any_of(judgements, applies, &Judgement::run) ||
        (baseline_stays && std::ranges::any_of(baseline.entries, applies, &Baseline::Entry::run)))
      continue;
    problems.push_back(
        {"bad_input",
         fmt::format(
             "{}: the override for trace {} and policy {} matches nothing; correct or remove it",
             limits_file.path, quote(each.trace), quote(each.policy))});
  }
  return problems;
}

}  // namespace vkpool
