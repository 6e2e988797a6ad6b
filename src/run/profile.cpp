#include "run/profile.h"

#include "core/error.h"
#include "core/text.h"
#include "policy/registry.h"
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

/// A footprint is reported for the first policy that the user named, or else for PyTorch's own.
void add_suggestions(ProfileReport& report, const std::string& file, const RunOptions& options,
                     const std::vector<NamedPolicy>& policies, const Backend& backend) {
  const Trace& trace = report.index.trace();
  const bool is_named = !report.policies.empty();
  const NamedPolicy policy = is_named ? policies.front() : parse_named_policy(kTorchModel);
  std::optional<Judge> judge;
  if (is_named || trace.runtime() == Runtime::pytorch) {
    const ReplayOptions settings{.budget = options.replay.budget, .check = false};
    judge = {[&, settings](const Trace& changed) { return backend.run(changed, policy, settings); },
             std::nullopt, is_named};
    // On a snapshot that replay began from recorded addresses, which a changed trace lacks.
    if (is_named && !trace.torch) judge->before = report.policies.front().result;
  }
  report.suggestions = suggest_changes(report.index, report.trace, std::move(judge));

  report.has_looked_for_suggestions = true;
  report.what_if_command = "vkpool what-if " + words_to_read(file, options);
  std::string& words = report.what_if_policy_words;
  if (is_named) words += " -p " + shell_word(policy.name);
  for (const std::string& device : options.device.devices) words += " -d " + shell_word(device);
  if (options.replay.budget) words += fmt::format(" --budget {}", *options.replay.budget);
}

/// A snapshot's own allocator has no placements, but a model that gives every address stands in.
bool page_shows_model(const Trace& trace, const RunOptions& options, const Backend& backend) {
  return options.for_page && options.policies.empty() && backend.info().ideal &&
         trace.model_check && trace.model_check->matched == trace.model_check->requests;
}

void add_model_to_page(PageView& page, size_t place, const Trace& trace, const Backend& backend) {
  ReplayLog log;
  Result result = backend.run(trace, parse_named_policy(kTorchModel), {.log = &log});
  page.add(place, {std::move(result)}, std::move(log));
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
  const Charting charting(options, files.size(), policies.size());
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
  report.trace = profile_trace(report.index, options.replay.warmup, at);
  PageView::Setup setup = charting.for_file(trace);
  if (at) setup.landmarks.push_back({"Chosen moment", *at});
  setup.leaked = report.trace.leaks.leaked.requests;
  const bool shows_model = page_shows_model(trace, options, backend);
  setup.replays = shows_model ? 1 : 0;
  TraceRun& run = report.run.traces.emplace_back(
      charting.begin(0, trace, &report.index, policies.size(), std::move(setup)));
  run.sparklines = {chart_trace(report.index, {.samples = 600, .phases = 1}),
                    std::vector<PolicyCharts>(policies.size())};
  for (size_t policy = 0; policy < policies.size(); ++policy) {
    ReplayLog log;
    ReplayOptions settings = options.replay;
    settings.log = &log;
    settings.progress = [&](double share) { observer.progress(policies[policy].name, share); };
    run.results[policy] = backend.run(trace, policies[policy], settings);
    if (!policies[policy].is_recorded()) {
      report.policies.push_back(profile_policy(report.index, log, run.results[policy],
                                               PolicyProbe(policies[policy].factory), at));
    }
    Charting::add(run, policy, report.index, std::move(log));
  }
  if (shows_model) add_model_to_page(*run.page, policies.size(), trace, backend);
  if (!request.without_suggestions)
    add_suggestions(report, files.front(), options, policies, backend);
  report.survival = survival_of(trace, policies, options.replay.budget);
  if (options.policies.empty() && options.replay.budget && !trace.refused &&
      report.trace.leaks.leaked.count == 0)
    observer.warn("--budget limits only a policy here; add one with -p");
  return report;
}

}  // namespace vkpool
