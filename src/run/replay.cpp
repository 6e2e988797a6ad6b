#include "run/replay.h"

#include <future>
#include <map>

#include "core/error.h"
#include "gate/checks.h"
#include "run/charting.h"
#include "run/setup.h"

namespace vkpool {
namespace {

TraceRun replay_trace(size_t file, Trace& trace, const std::vector<NamedPolicy>& policies,
                      const Backend& backend, const Charting& charting, const RunOptions& options,
                      const ReplayRequest& request, Observer& observer) {
  const size_t run_count = policies.size() * (request.half_precision ? 2 : 1);
  size_t runs_done = 0;
  const auto run = [&](const NamedPolicy& policy, ReplayOptions settings) {
    const std::string label = fmt::format("{} on {}", policy.name, trace.name);
    settings.progress = [&](double share) {
      observer.progress(label,
                        (static_cast<double>(runs_done) + share) / static_cast<double>(run_count));
    };
    Result result = backend.run(trace, policy, settings);
    ++runs_done;
    return result;
  };

  std::vector<Result> at_full_precision;
  if (request.half_precision) {
    // Only the footprint is wanted of these runs, so they touch no more memory than they must.
    ReplayOptions settings = options.replay;
    settings.verify = false;
    for (NamedPolicy policy : policies) {
      policy.factory.zeroes_memory = false;
      at_full_precision.push_back(run(policy, settings));
    }
    if (!halve_precision(trace)) {
      observer.warn(trace.path +
                    ": --fp16 changes nothing: no request is an f32 tensor or an RGBA32F image");
    }
  }

  const auto charted = charting.wanted(file) ? std::make_unique<TraceIndex>(trace) : nullptr;
  const PageView::Setup setup =
      request.half_precision ? PageView::Setup() : charting.for_file(trace);
  TraceRun done = charted ? charting.begin(file, trace, charted.get(), policies.size(), setup)
                          : run_without_peak(trace, policies.size());
  // The replays use only one core.
  std::future<uint64_t> peak;
  if (!charted) peak = std::async(&Trace::peak_live_bytes, &trace);
  for (size_t index = 0; index < policies.size(); ++index) {
    ReplayLog log;
    ReplayOptions settings = options.replay;
    settings.log = charted ? &log : nullptr;
    Result& result = done.results[index] = run(policies[index], settings);
    if (charted) Charting::add(done, index, *charted, std::move(log));
    result.broken_limits = broken_limits(result, request.limits);
    if (request.half_precision) {
      const Result& full = at_full_precision[index];
      result.half_precision = true;
      if (!full.failure) result.full_precision_peak_bytes = full.figures.peak_reserved_bytes;
      if (full.untrustworthy()) {
        result.broken_limits.emplace_back(
            "its run at full precision went wrong; run without --fp16 to see how");
      }
    }
  }
  if (peak.valid()) done.peak_live_bytes = peak.get();
  return done;
}

}  // namespace

RunReport run_replay(const RunOptions& options, const ReplayRequest& request, Observer& observer) {
  const auto policies = parse_policies(options.policies, core_policies(), observer);
  const std::vector<std::string> files = expand_folders(options.traces);
  const Charting charting(options, files.size(), policies.size());
  const Backend backend = open_backend(options.device, "vulkan", options.replay.verify, observer);

  // All traces are read first, so that a bad file wastes no run on the device.
  std::vector<Trace> traces;
  std::map<std::string, std::string> path_by_name;
  for (const std::string& file : files) {
    const Trace& trace = traces.emplace_back(load_and_warn(file, options.load, observer));
    if (const auto [other, is_new] = path_by_name.try_emplace(trace.name, trace.path); !is_new)
      throw InputError(name_clash(trace.name, other->second, trace.path));
  }

  RunReport report{backend.info()};
  for (Trace& trace : traces) {
    report.traces.push_back(replay_trace(report.traces.size(), trace, policies, backend, charting,
                                         options, request, observer));
  }
  return report;
}

}  // namespace vkpool
