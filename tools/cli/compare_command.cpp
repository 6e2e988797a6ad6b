#include <memory>

#include "cli/batch.h"
#include "cli/charting.h"
#include "cli/console.h"
#include "core/error.h"
#include "plan/trace_plan.h"
#include "policy/registry.h"
#include "report/page.h"
#include "report/run_report.h"

namespace vkpool {
namespace {

std::vector<std::string> every_policy() {
  std::vector<std::string> names;
  for (const PolicyInfo& policy : available_policies()) names.emplace_back(policy.name);
  return names;
}

/// A folder without traces is one more bad input among many.
std::vector<std::string> expand_each(const std::vector<std::string>& paths,
                                     std::vector<std::string>& errors) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    try {
      std::ranges::copy(expand_folders({path}), std::back_inserter(files));
    } catch (const InputError& error) {
      errors.emplace_back(error.what());
    }
  }
  return files;
}

RunReport joined(const std::vector<RunReport>& reports) {
  RunReport all;
  for (const RunReport& report : reports)
    all.traces.insert(all.traces.end(), report.traces.begin(), report.traces.end());
  return all;
}

/// Fills in one result of `run`, and with an `index` its charts.
Job replay_job(const Trace& trace, const Target& target, const NamedPolicy& policy,
               ReplayOptions options, const std::shared_ptr<const TraceIndex>& index, TraceRun& run,
               size_t place) {
  return [&trace, &target, &run, policy, options, index, place](const auto& progress) mutable {
    ReplayLog log;
    options.progress = progress;
    options.log = index ? &log : nullptr;
    run.results[place] = target.run(trace, policy, options);
    if (index) Charting::add(run, place, *index, log);
  };
}

}  // namespace

ExitCode compare_command(const Arguments& arguments) {
  auto policies = parse_policies(arguments.policies, every_policy());
  if (arguments.with_plan &&
      std::ranges::none_of(policies, [](const NamedPolicy& policy) { return bool(policy.layout); }))
    policies.push_back(parse_policies({kPlannedPolicy}, {}).front());
  std::vector<std::string> errors;
  const std::vector<std::string> files = expand_each(arguments.traces, errors);
  // One of each for each device.
  std::vector<RunReport> reports;
  std::vector<Comparison> comparisons;
  const auto document = [&](Medium medium) {
    return compare_document(reports, comparisons, medium);
  };
  const Output output(arguments.output,
                      {.document = document,
                       .json = [&] { return compare_json(reports, comparisons); },
                       .csv = [&] { return run_csv(joined(reports)); },
                       .html =
                           [&] {
                             return render_page("compare", document(Medium::page), reports.front(),
                                                &comparisons.front());
                           },
                       .most_markdown_bytes = kMostCommentBytes},
                      files);
  const Charting charting(arguments, files, policies.size(), output.format() == Format::html);
  const std::vector<Target> targets =
      open_targets(arguments.target, {"sim"}, arguments.replay.verify);

  std::vector runs(files.size(), std::vector<TraceRun>(targets.size()));
  const auto plan = [&](size_t file, const Trace& trace) {
    const std::vector<NamedPolicy> chosen = with_recorded(policies, trace);
    std::vector<Job> jobs;
    for (size_t device = 0; device < targets.size(); ++device) {
      const auto index = device == 0 && charting.wanted(file)
                             ? std::make_shared<const TraceIndex>(trace)
                             : nullptr;
      TraceRun& run = runs[file][device] = charting.begin(file, trace, index.get(), chosen.size());
      for (size_t place = 0; place < chosen.size(); ++place)
        jobs.push_back(
            replay_job(trace, targets[device], chosen[place], arguments.replay, index, run, place));
    }
    return jobs;
  };
  const BatchOutcome outcome =
      run_batch(files, arguments.load, threads_for(targets, arguments.jobs), plan);
  std::ranges::copy(outcome.errors, std::back_inserter(errors));
  std::ranges::for_each(errors, print_error);
  if (std::ranges::count(outcome.usable, true) == 0) return kExitBadInput;

  bool untrustworthy = false;
  for (size_t device = 0; device < targets.size(); ++device) {
    RunReport& report =
        reports.emplace_back(RunReport{.device = targets[device].info(), .errors = errors});
    for (size_t file = 0; file < files.size(); ++file) {
      if (!outcome.usable[file]) continue;
      untrustworthy |= std::ranges::any_of(runs[file][device].results, &Result::untrustworthy);
      report.traces.push_back(std::move(runs[file][device]));
    }
    comparisons.push_back(
        compare_runs(report.traces, arguments.wanted_reuse.value_or(kDefaultWantedReuse)));
  }
  output.write();
  charting.write_timeline(reports.front());
  if (!errors.empty()) return kExitBadInput;
  return untrustworthy ? kExitFailed : kExitOk;
}

}  // namespace vkpool
