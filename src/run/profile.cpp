#include "run/profile.h"

#include "core/error.h"
#include "core/text.h"
#include "run/charting.h"
#include "run/setup.h"

namespace vkpool {
namespace {

std::optional<uint32_t> chosen_event(std::optional<uint64_t> at, const Trace& trace) {
  if (!at) return std::nullopt;
  if (*at >= trace.event_count) {
    fail("--at {}: {} has {}, numbered from 0", *at, printable(trace.path),
         format_counted(trace.event_count, "event"));
  }
  return static_cast<uint32_t>(*at);
}

std::optional<Survival> survival_of(const Trace& trace, const std::vector<NamedPolicy>& policies,
                                    std::optional<uint64_t> budget) {
  if (!trace.refused) return std::nullopt;
  std::vector<Contender> contenders;
  for (const NamedPolicy& policy : policies) {
    if (policy.factory.create) contenders.push_back({policy.name, policy.factory});
  }
  return try_to_survive(trace, budget, contenders);
}

}  // namespace

ProfileReport run_profile(const RunOptions& options, const ProfileRequest& request,
                          Observer& observer) {
  auto policies = parse_policies(options.policies, {}, observer);
  const std::vector<std::string> files = expand_folders(options.traces);
  if (files.size() > 1) {
    fail("profile takes one trace, and these are {}; name one, or use vkpool compare",
         files.size());
  }
  Charting charting(options, files.size(), policies.size());
  if (options.for_page) {
    charting.stack_tags();
  } else {
    charting.gather_sparklines();
  }
  const Backend backend = open_backend(options.device, "sim", options.replay.verify, observer);

  auto source = std::make_unique<const Trace>(load_and_warn(files.front(), options.load, observer));
  const Trace& trace = *source;
  const std::optional<uint32_t> at = chosen_event(request.at, trace);
  ProfileReport report{.source = std::move(source),
                       .index = TraceIndex(trace),
                       .run = {backend.info()},
                       .top = request.top,
                       .full = request.full || request.top || at,
                       .budget = options.replay.budget};
  policies = with_recorded(policies, trace);
  TraceRun& run =
      report.run.traces.emplace_back(charting.begin(0, trace, &report.index, policies.size()));
  for (size_t policy = 0; policy < policies.size(); ++policy) {
    ReplayLog log;
    ReplayOptions settings = options.replay;
    settings.log = &log;
    settings.progress = [&](double share) { observer.progress(policies[policy].name, share); };
    run.results[policy] = backend.run(trace, policies[policy], settings);
    Charting::add(run, policy, report.index, log);
    if (policies[policy].is_recorded()) continue;
    report.policies.push_back(profile_policy(report.index, log, run.results[policy],
                                             PolicyProbe(policies[policy].factory), at));
  }
  report.trace = profile_trace(report.index, options.replay.warmup, at);
  report.survival = survival_of(trace, policies, options.replay.budget);
  if (options.policies.empty() && options.replay.budget && !trace.refused &&
      report.trace.leaks.leaked.count == 0)
    observer.warn("--budget limits only a policy here; add one with -p");
  return report;
}

}  // namespace vkpool
