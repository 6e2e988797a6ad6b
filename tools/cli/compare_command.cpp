#include <memory>

#include "cli/batch.h"
#include "cli/charting.h"
#include "cli/console.h"
#include "core/error.h"
#include "policy/registry.h"
#include "report/page.h"
#include "report/run_report.h"

namespace vkpool {
namespace {

std::vector<std::string> every_policy() {
  std::vector<std::string> names;
  for (const PolicyInfo& policy : all_policies()) names.emplace_back(policy.name);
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

}  // namespace

ExitCode compare_command(const Arguments& arguments) {
  const auto policies = parse_policies(arguments.policies, every_policy());
  RunReport report;
  Comparison comparison;
  const std::vector<std::string> files = expand_each(arguments.traces, report.errors);
  const auto document = [&](Medium medium) { return compare_document(report, comparison, medium); };
  const Output output(
      arguments.output,
      {.document = document,
       .json = [&] { return compare_json(report, comparison); },
       .csv = [&] { return run_csv(report); },
       .html = [&] { return render_page("compare", document(Medium::page), report, &comparison); },
       .most_markdown_bytes = kMostCommentBytes},
      files);
  const Charting charting(arguments, files, policies.size(), output.format() == Format::html);
  const Target target(arguments.target, "sim", arguments.replay.verify);
  report.device = target.info();

  std::vector<TraceRun> runs(files.size());
  const auto plan = [&](size_t file, const Trace& trace) {
    const auto index = charting.wanted(file) ? std::make_shared<const TraceIndex>(trace) : nullptr;
    const std::vector<NamedPolicy> chosen = with_recorded(policies, trace);
    runs[file] = charting.begin(file, trace, index.get(), chosen.size());
    std::vector<Job> jobs;
    for (size_t policy = 0; policy < chosen.size(); ++policy) {
      jobs.emplace_back([&, file, policy, index, named = chosen[policy]](const auto& progress) {
        ReplayLog log;
        ReplayOptions options = arguments.replay;
        options.progress = progress;
        options.log = index ? &log : nullptr;
        runs[file].results[policy] = target.run(trace, named, options);
        if (index) Charting::add(runs[file], policy, *index, log);
      });
    }
    return jobs;
  };
  const BatchOutcome outcome =
      run_batch(files, arguments.load, target.threads(arguments.jobs), plan);

  std::ranges::copy(outcome.errors, std::back_inserter(report.errors));
  bool untrustworthy = false;
  for (size_t file = 0; file < files.size(); ++file) {
    if (!outcome.usable[file]) continue;
    untrustworthy =
        untrustworthy || std::ranges::any_of(runs[file].results, &Result::untrustworthy);
    report.traces.push_back(std::move(runs[file]));
  }
  for (const std::string& error : report.errors) print_error(error);
  if (report.traces.empty()) return kExitBadInput;

  comparison = compare_runs(report.traces, arguments.wanted_reuse.value_or(kDefaultWantedReuse));
  output.write();
  charting.write_timeline(report);
  if (!report.errors.empty()) return kExitBadInput;
  return untrustworthy ? kExitFailed : kExitOk;
}

}  // namespace vkpool
