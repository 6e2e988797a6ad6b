#include <algorithm>
#include <map>

#include "cli/batch.h"
#include "cli/charting.h"
#include "cli/console.h"
#include "core/error.h"
#include "core/text.h"
#include "gate/checks.h"
#include "report/page.h"
#include "report/run_report.h"

namespace vkpool {
namespace {

TraceRun replay_trace(size_t file, Trace& trace, const std::vector<NamedPolicy>& policies,
                      const Target& target, const Charting& charting, const Arguments& arguments) {
  ProgressBar bar;
  const size_t run_count = policies.size() * (arguments.half_precision ? 2 : 1);
  size_t runs_done = 0;
  const auto run = [&](const NamedPolicy& policy, ReplayOptions options) {
    const std::string label = fmt::format("{} on {}", policy.name, trace.name);
    options.progress = [&](double share) {
      bar.update(label, (static_cast<double>(runs_done) + share) / static_cast<double>(run_count));
    };
    Result result = target.run(trace, policy, options);
    ++runs_done;
    return result;
  };

  std::vector<Result> at_full_precision;
  if (arguments.half_precision) {
    // Only the footprint is wanted of these runs, so they touch no more memory than they must.
    ReplayOptions options = arguments.replay;
    options.verify = false;
    for (NamedPolicy policy : policies) {
      policy.factory.zeroes_memory = false;
      at_full_precision.push_back(run(policy, options));
    }
    if (!halve_precision(trace)) {
      bar.erase();
      print_warning(trace.path +
                    ": --fp16 changes nothing: no request is an f32 tensor or an RGBA32F image");
    }
  }

  const auto charted = charting.wanted(file) ? std::make_unique<TraceIndex>(trace) : nullptr;
  TraceRun done = charting.begin(file, trace, charted.get(), policies.size());
  for (size_t index = 0; index < policies.size(); ++index) {
    ReplayLog log;
    ReplayOptions options = arguments.replay;
    options.log = charted ? &log : nullptr;
    Result& result = done.results[index] = run(policies[index], options);
    if (charted) Charting::add(done, index, *charted, log);
    result.broken_limits = broken_limits(result, arguments.limits);
    if (arguments.half_precision) {
      const Result& full = at_full_precision[index];
      result.half_precision = true;
      if (!full.failure) result.full_precision_peak_bytes = full.figures.peak_reserved_bytes;
      if (full.untrustworthy()) {
        result.broken_limits.emplace_back(
            "its run at full precision went wrong; run without --fp16 to see how");
      }
    }
  }
  return done;
}

}  // namespace

ExitCode replay_command(const Arguments& arguments) {
  const auto policies = parse_policies(arguments.policies, core_policies());
  const std::vector<std::string> files = expand_folders(arguments.traces);
  RunReport report;
  const Output output(
      arguments.output,
      {.document = [&](Medium medium) { return replay_document(report, medium); },
       .json = [&] { return run_json(report); },
       .csv = [&] { return run_csv(report); },
       .html =
           [&] { return render_page("replay", replay_document(report, Medium::page), report); }});
  const Charting charting(arguments, files.size(), policies.size(),
                          output.format() == Format::html);
  const Target target = open_target(arguments.target, "vulkan", arguments.replay.verify);
  report.device = target.info();

  // All are read first, so that a bad file costs no run on the device.
  std::vector<Trace> traces;
  std::map<std::string, std::string> path_by_name;
  for (const std::string& file : files) {
    const Trace& trace = traces.emplace_back(load_trace(file, arguments.load));
    for (const std::string& warning : trace.warnings) print_warning(warning);
    if (const auto [other, is_new] = path_by_name.try_emplace(trace.name, trace.path); !is_new) {
      throw InputError(name_clash(trace.name, other->second, trace.path));
    }
  }

  bool failed = false;
  for (Trace& trace : traces) {
    report.traces.push_back(
        replay_trace(report.traces.size(), trace, policies, target, charting, arguments));
    for (const Result& result : report.traces.back().results) {
      // For a policy that nobody asked for, running out of memory is a finding.
      failed = failed || result.untrustworthy() || !result.broken_limits.empty() ||
               (result.failure && !arguments.policies.empty());
    }
  }
  output.write();
  charting.write_timeline(report);
  return failed ? kExitFailed : kExitOk;
}

}  // namespace vkpool
