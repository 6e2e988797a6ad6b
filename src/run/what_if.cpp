#include "run/what_if.h"

#include "advice/survival.h"
#include "core/error.h"
#include "policy/registry.h"
#include "run/charting.h"
#include "run/setup.h"
#include "what_if/apply.h"
#include "what_if/changed_trace.h"

namespace vkpool {
namespace {

/// Returns what a policy holds just before the first request that a phase makes of its own.
uint64_t held_as_phase_starts(const Trace& trace, const ReplayLog& log, uint32_t phase,
                              uint64_t repacked_requests) {
  const uint64_t first_own = trace.phases[phase].first_request + repacked_requests;
  uint64_t held = 0;
  bool has_started = false;
  log.walk(trace, [&](const Event& event, const ReplayLog::Changes& changes) {
    has_started = has_started || (event.op == Op::alloc && event.subject >= first_own) ||
                  (event.op == Op::mark && event.subject > phase);
    if (has_started) return;
    for (const ReplayLog::Change& change : changes)
      held += change.acquired ? change.size : 0 - change.size;
  });
  return held;
}

class Replays {
 public:
  Replays(const RunOptions& options, const std::vector<NamedPolicy>& policies, size_t devices,
          WhatIfReport& report, Observer& observer)
      : options_(options),
        policies_(policies),
        report_(report),
        observer_(observer),
        charting_(options, 2, policies.size(), devices) {
    for (const Effect& effect : report.effects) {
      if (effect.moved_bytes) repacks_.push_back(&effect);
    }
  }

  void run_on(const Backend& backend) {
    const bool is_charted = charting_.wanted(0);
    RunReport& run = report_.runs.emplace_back(RunReport{backend.info()});
    const size_t first_repack = report_.repacks.size();
    report_.repacks.resize(first_repack + policies_.size() * repacks_.size());
    for (const Version* version : {&report_.before, &report_.after}) {
      TraceRun& side = run.traces.emplace_back(charting_.begin(
          0, *version->trace, is_charted ? &version->index : nullptr, policies_.size(),
          version == &report_.before ? charting_.for_file(*version->trace) : PageView::Setup()));
      for (size_t policy = 0; policy < policies_.size(); ++policy) {
        ReplayLog log;
        ReplayOptions settings = options_.replay;
        settings.log = is_charted || !repacks_.empty() ? &log : nullptr;
        settings.progress = [&](double share) {
          observer_.progress(policies_[policy].name, share);
        };
        side.results[policy] = backend.run(*version->trace, policies_[policy], settings);
        note_repacks(*version, side.results[policy], log, first_repack + policy * repacks_.size());
        if (is_charted) Charting::add(side, policy, version->index, std::move(log));
      }
    }
    std::erase_if(report_.repacks, [](const HeldAtRepack& held) { return held.policy.empty(); });
  }

 private:
  /// An entry keeps its policy's name only if both replays finished.
  void note_repacks(const Version& version, const Result& result, const ReplayLog& log,
                    size_t first) {
    for (size_t repack = 0; repack < repacks_.size(); ++repack) {
      const Effect& effect = *repacks_[repack];
      HeldAtRepack& held = report_.repacks[first + repack];
      if (result.failure) {
        held.policy.clear();
      } else if (&version == &report_.before) {
        held = {version.index.phase_name(effect.phase), result.policy, result.device,
                held_as_phase_starts(*version.trace, log, effect.phase, 0)};
      } else {
        held.after_bytes = held_as_phase_starts(*version.trace, log, effect.phase, effect.changed);
      }
    }
  }

  const RunOptions& options_;
  const std::vector<NamedPolicy>& policies_;
  WhatIfReport& report_;
  Observer& observer_;
  Charting charting_;
  std::vector<const Effect*> repacks_;
};

RefusalOutlook outlook_for_refusal(const Trace& before, const Trace& after,
                                   const std::vector<NamedPolicy>& policies, const Backend& backend,
                                   std::optional<uint64_t> budget) {
  const Survival recorded = situation_of(before, budget);
  RefusalOutlook outlook{after.refused.value().size, recorded.live_bytes,
                         situation_of(after, budget).live_bytes};
  if (recorded.limit == Survival::Limit::unknown || outlook.size == 0) return outlook;
  outlook.limit_bytes = recorded.limit_bytes;
  outlook.is_upper_bound = recorded.limit == Survival::Limit::upper_bound;
  const auto attempt_for = [](const Trace& trace) {
    Trace attempt = up_to_refusal(trace);
    attempt.torch = trace.torch;
    return attempt;
  };
  const Trace unchanged = attempt_for(before);
  const Trace changed = attempt_for(after);
  for (const NamedPolicy& policy : policies) {
    const auto serves = [&](const Trace& attempt) {
      return !backend.run(attempt, policy, {.budget = recorded.limit_bytes}).failure;
    };
    if (serves(changed))
      (serves(unchanged) ? outlook.already_served_by : outlook.newly_served_by)
          .push_back(policy.name);
  }
  return outlook;
}

}  // namespace

WhatIfReport run_what_if(const RunOptions& options, const WhatIfRequest& request,
                         Observer& observer) {
  if (request.changes.empty()) {
    fail(
        "name a change, such as --scale 'kv cache=0.5' or --drop TAG; `vkpool what-if --help` "
        "lists them, and `vkpool profile` suggests some");
  }
  std::vector<NamedPolicy> policies = parse_policies(options.policies, {}, observer);
  if (std::ranges::any_of(policies, &NamedPolicy::is_recorded)) {
    fail(
        "-p recorded has no answer for a changed program; name the policy that is like your "
        "allocator, such as vma or torch-caching");
  }
  const std::vector<std::string> files = expand_folders(options.traces);
  if (files.size() > 1) fail("what-if takes one trace, and these are {}", files.size());
  const std::vector<Backend> backends =
      open_backends(options.device, {"sim"}, options.replay.verify, observer);

  Trace trace = load_and_warn(files.front(), options.load, observer);
  forget_recorded_addresses(trace);
  if (policies.empty()) {
    policies =
        parse_policies({},
                       trace.runtime() == Runtime::pytorch ? std::vector<std::string>{kTorchModel}
                                                           : core_policies(),
                       observer);
  }

  Version before(std::move(trace));
  std::optional<Version> after;
  std::vector<Effect> effects;
  uint64_t live_at_old_peak = 0;
  {
    // The draft is let go before the replays, which need the room.
    const Usage usage(*before.trace);
    Draft draft(before.index, usage);
    effects = apply_changes(draft, request.changes);
    live_at_old_peak = draft.live_bytes_at(at_event(before.peak.event));
    after.emplace(changed_trace(draft, effects));
  }
  WhatIfReport report{std::move(before), std::move(*after), std::move(effects), live_at_old_peak};
  report.top = request.top;

  Replays replays(options, policies, backends.size(), report, observer);
  for (const Backend& backend : backends) replays.run_on(backend);
  if (report.after.trace->refused) {
    report.refusal =
        outlook_for_refusal(*report.before.trace, *report.after.trace, policies,
                            Backend({}, "sim", /*verify=*/false), options.replay.budget);
  }
  return report;
}

}  // namespace vkpool
