#include <algorithm>
#include <map>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/error.h"
#include "core/text.h"
#include "report/run_report.h"

namespace vkpool {
namespace {

std::vector<std::string> broken_limits(const Result& result, const Arguments& arguments) {
  const Figures& figures = result.figures;
  const auto& least_reuse = arguments.min_reuse_rate;
  std::vector<std::string> broken;
  if (result.failure && (least_reuse || arguments.max_footprint)) {
    broken.emplace_back("it did not finish, so it meets no limit");
    return broken;
  }
  if (least_reuse &&
      least_reuse->compare(figures.reuses(), std::max<uint64_t>(figures.requests, 1)) < 0) {
    broken.push_back(
        fmt::format("reuse of {} ({} of {}) is below --min-reuse-rate {:g}%",
                    format_percent(figures.reuse_rate()), format_count(figures.reuses()),
                    format_counted(figures.requests, "request"), least_reuse->value() * 100));
  }
  if (arguments.max_footprint && figures.peak_reserved_bytes > *arguments.max_footprint) {
    broken.push_back(fmt::format("the footprint of {} is above --max-footprint {}",
                                 format_exact_size(figures.peak_reserved_bytes),
                                 format_exact_size(*arguments.max_footprint)));
  }
  return broken;
}

TraceRun replay_trace(Trace& trace, const std::vector<NamedPolicy>& policies, const Target& target,
                      const Arguments& arguments) {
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

  std::vector<std::optional<uint64_t>> full_precision_peaks(policies.size());
  if (arguments.half_precision) {
    // Only the footprint is wanted of these runs, so they touch no more memory than they must.
    ReplayOptions options = arguments.replay;
    options.verify = false;
    for (size_t index = 0; index < policies.size(); ++index) {
      NamedPolicy policy = policies[index];
      policy.factory.zeroes_memory = false;
      const Result full = run(policy, options);
      if (!full.failure) full_precision_peaks[index] = full.figures.peak_reserved_bytes;
    }
    halve_precision(trace);
  }

  TraceRun done{trace.name, trace.requests.size(), trace.peak_live_bytes()};
  for (size_t index = 0; index < policies.size(); ++index) {
    Result result = run(policies[index], arguments.replay);
    result.half_precision = arguments.half_precision;
    result.full_precision_peak_bytes = full_precision_peaks[index];
    result.broken_limits = broken_limits(result, arguments);
    done.results.push_back(std::move(result));
  }
  return done;
}

}  // namespace

ExitCode replay_command(const Arguments& arguments) {
  const auto policies = parse_policies(arguments.policies, {"shape-pool", "size-multimap", "bump"});
  const std::vector<std::string> files = expand_folders(arguments.traces);
  RunReport report;
  const Output output(arguments.output,
                      {.document = [&] { return replay_document(report); },
                       .json = [&] { return run_json(report); },
                       .csv = [&] { return run_csv(report); }},
                      files);
  const Target target(arguments.target, "vulkan", arguments.replay.verify);
  report.device = target.info();

  // All are read first, so that a bad file costs no run on the device.
  std::vector<Trace> traces;
  std::map<std::string, std::string> path_by_name;
  for (const std::string& file : files) {
    const Trace& trace = traces.emplace_back(load_trace(file, arguments.load));
    for (const std::string& warning : trace.warnings) print_warning(warning);
    if (const auto [other, is_new] = path_by_name.try_emplace(trace.name, trace.path); !is_new) {
      fail("{} and {} are both named {}; give one another meta.name or file name", other->second,
           trace.path, quote(trace.name));
    }
  }

  bool failed = false;
  for (Trace& trace : traces) {
    report.traces.push_back(replay_trace(trace, policies, target, arguments));
    for (const Result& result : report.traces.back().results) {
      // For a policy that nobody asked for, running out of memory is a finding.
      failed = failed || result.untrustworthy() || !result.broken_limits.empty() ||
               (result.failure && !arguments.policies.empty());
    }
  }
  output.write();
  return failed ? kExitFailed : kExitOk;
}

}  // namespace vkpool
