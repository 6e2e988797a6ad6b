#include <algorithm>

#include "cli/charting.h"
#include "cli/console.h"
#include "core/error.h"
#include "core/text.h"
#include "report/page.h"
#include "report/profile_report.h"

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

ExitCode profile_command(const Arguments& arguments) {
  auto policies = parse_policies(arguments.policies, {});
  const std::vector<std::string> files = expand_folders(arguments.traces);
  if (files.size() > 1) {
    fail("profile takes one trace, and these are {}; name one, or use vkpool compare",
         files.size());
  }

  RunReport run;
  std::optional<ProfileReport> report;
  const auto document = [&](Medium medium) { return profile_document(report.value(), medium); };
  const Output output(arguments.output,
                      {.document = document,
                       .json = [&] { return profile_json(report.value()); },
                       .csv = [&] { return profile_csv(report.value()); },
                       .html = [&] { return render_page("profile", document(Medium::page), run); },
                       .most_markdown_bytes = kMostCommentBytes});
  Charting charting(arguments, files.size(), policies.size(), /*page=*/true);
  if (output.format() == Format::html) {
    charting.stack_tags();
  } else {
    charting.coarsen();
  }
  const Target target = open_target(arguments.target, "sim", arguments.replay.verify);
  run.device = target.info();

  const Trace trace = load_trace(files.front(), arguments.load);
  for (const std::string& warning : trace.warnings) print_warning(warning);
  const std::optional<uint32_t> at = chosen_event(arguments.at, trace);
  const TraceIndex index(trace);
  policies = with_recorded(policies, trace);
  TraceRun& trace_run = run.traces.emplace_back(charting.begin(0, trace, &index, policies.size()));

  std::vector<PolicyProfile> profiles;
  ProgressBar bar;
  for (size_t policy = 0; policy < policies.size(); ++policy) {
    ReplayLog log;
    ReplayOptions options = arguments.replay;
    options.log = &log;
    options.progress = [&](double share) { bar.update(policies[policy].name, share); };
    trace_run.results[policy] = target.run(trace, policies[policy], options);
    Charting::add(trace_run, policy, index, log);
    if (policies[policy].is_recorded()) continue;
    profiles.push_back(profile_policy(index, log, trace_run.results[policy],
                                      PolicyProbe(policies[policy].factory), at));
  }
  bar.erase();

  report.emplace(ProfileReport{index, run, profile_trace(index, arguments.replay.warmup, at),
                               std::move(profiles), arguments.top,
                               survival_of(trace, policies, arguments.replay.budget),
                               arguments.full || arguments.top || at, arguments.replay.budget});
  if (arguments.policies.empty() && arguments.replay.budget && !trace.refused &&
      report->trace.leaks.leaked.count == 0)
    print_warning("--budget limits only a policy here; add one with -p");
  output.write();
  charting.write_timeline(run);
  return std::ranges::any_of(trace_run.results, &Result::untrustworthy) ? kExitFailed : kExitOk;
}

}  // namespace vkpool
