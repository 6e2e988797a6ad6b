#include "run/sweep.h"

#include <memory>

#include "advice/continuation.h"
#include "advice/torch_settings.h"
#include "core/error.h"
#include "core/suggest.h"
#include "plan/trace_plan.h"
#include "policy/registry.h"
#include "run/charting.h"
#include "run/scheduler.h"
#include "run/setup.h"

namespace vkpool {
namespace {

/// A folder without traces is one more bad input among many.
std::vector<std::string> add_files(const std::vector<std::string>& paths, Sweep& sweep) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    try {
      std::ranges::copy(expand_folders({path}), std::back_inserter(files));
    } catch (const InputError& error) {
      sweep.errors.emplace_back(error.what());
    }
  }
  for (const std::string& file : files) sweep.files.push_back({file});
  return files;
}

Json deciding_options(const RunOptions& options) {
  const ReplayOptions& replay = options.replay;
  const VulkanOptions& vulkan = options.device.vulkan;
  Json json{{"--budget", or_null(replay.budget)}, {"--warmup", replay.warmup},
            {"--no-check", !replay.check},        {"--verify", replay.verify},
            {"--validate", vulkan.validate},      {"--layer", vulkan.layers},
            {"--extension", vulkan.extensions},   {"--lenient", options.load.lenient},
            {"--from", options.load.format},      {"--trace-device", options.load.device}};
  // Older shards lack these keys, and must still merge with newer ones.
  if (!options.load.dims.empty()) json["--dim"] = options.load.dims;
  if (!options.load.assume_memory.empty()) json["--assume-memory"] = options.load.assume_memory;
  return json;
}

/// The caveat and the longer run for a trace whose sizes grow.
struct Outlook {
  Caveat caveat;
  Continuation continuation;
};

/// Returns null unless the trace's sizes keep growing.
std::shared_ptr<const Outlook> outlook_of(const TraceIndex& index) {
  const std::vector<Growth> growing = find_growth(index);
  if (growing.empty()) return nullptr;
  return std::make_shared<const Outlook>(
      Outlook{growth_caveat(index, growing), Continuation(index, growing)});
}

void look_ahead(const Outlook& outlook, const Trace& trace, const NamedPolicy& policy,
                Result& result) {
  result.caveats.push_back(outlook.caveat);
  if (!policy.factory.create || result.failure) return;
  std::unique_lock lock(serial_policy_mutex(), std::defer_lock);
  if (policy.factory.serial) lock.lock();
  result.longer_run = outlook.continuation.run(policy.factory_for(trace), result);
}

void try_torch_settings(const Trace& trace, const Backend& backend, const ReplayOptions& options,
                        Result& model) {
  if (trace.runtime() != Runtime::pytorch || backend.is_real() || model.failure) return;
  for (const char* setting : kTorchTrials) {
    const std::string policy = fmt::format("{}:{}", kTorchModel, setting);
    const Result trial =
        backend.run(trace, parse_named_policy(policy), {.budget = options.budget, .check = false});
    model.torch_trials.push_back(
        {policy,
         environment_for(policy, trace.torch ? trace.torch->conf : "").value().value.value_or(""),
         trial.figures.peak_reserved_bytes, trial.fits()});
  }
}

/// Fills in one result of `run`, and with an `index` its charts.
Job replay_job(const Trace& trace, const Backend& backend, const NamedPolicy& policy,
               ReplayOptions options, const std::shared_ptr<const TraceIndex>& index,
               const std::shared_ptr<const Outlook>& outlook, TraceRun& run, size_t place,
               bool tries_settings) {
  return [&trace, &backend, &run, policy, options, index, outlook, tries_settings,
          place](const auto& progress) mutable {
    ReplayLog log;
    options.progress = progress;
    options.log = index ? &log : nullptr;
    run.results[place] = backend.run(trace, policy, options);
    if (index) Charting::add(run, place, *index, std::move(log));
    if (outlook) look_ahead(*outlook, trace, policy, run.results[place]);
    if (tries_settings) try_torch_settings(trace, backend, options, run.results[place]);
  };
}

void run_own_part(const RunOptions& options, std::optional<Shard> part,
                  const std::vector<NamedPolicy>& policies, const std::vector<Backend>& backends,
                  const Charting& charting, Sweep& sweep, Observer& observer) {
  const Shard shard = part.value_or(Shard{});
  const std::vector<size_t> ranks = sweep.file_ranks();
  std::vector<size_t> own_files;
  std::vector<std::string> paths;
  for (size_t file = 0; file < ranks.size(); ++file) {
    if (!shard.reads(sweep, ranks[file])) continue;
    own_files.push_back(file);
    paths.push_back(sweep.files[file].path);
  }

  const auto plan = [&](size_t own, const Trace& trace) {
    const size_t number = own_files[own];
    Sweep::File& file = sweep.files[number];
    if (part) file.fingerprint = trace.fingerprint();
    file.runs.resize(backends.size());
    const std::vector<NamedPolicy> chosen = with_recorded(policies, trace);
    const auto whole_index = std::make_shared<const TraceIndex>(trace);
    const auto outlook = outlook_of(*whole_index);
    std::vector<Job> jobs;
    for (size_t device = 0; device < backends.size(); ++device) {
      // A timeline is of the first device.
      const bool is_charted = charting.wanted(number) && (device == 0 || options.for_page);
      const auto index = is_charted ? whole_index : nullptr;
      TraceRun& run = file.runs[device] =
          charting.begin(number, trace, index.get(), chosen.size(), charting.for_file(trace));
      for (size_t place = 0; place < chosen.size(); ++place) {
        if (shard.owns(sweep, ranks[number], device, place))
          jobs.push_back(replay_job(trace, backends[device], chosen[place], options.replay, index,
                                    outlook, run, place,
                                    !sweep.space && chosen[place].name == kTorchModel));
      }
    }
    return jobs;
  };
  const BatchOutcome outcome =
      run_batch(paths, options.load, threads_for(backends, options.jobs), plan, observer);
  auto error = outcome.errors.begin();
  for (size_t own = 0; own < own_files.size(); ++own) {
    if (!outcome.usable[own]) sweep.files[own_files[own]].error = *error++;
  }
}

Sweep run_sweep(const RunOptions& options, const SweepRequest& request,
                const std::vector<NamedPolicy>& policies, std::optional<Space> space,
                Observer& observer) {
  if (request.shard && options.for_timeline)
    fail("--timeline needs every replay; drop it, or --shard");
  Sweep sweep{
      .goal = request.goal, .space = std::move(space), .options = deciding_options(options)};
  for (const NamedPolicy& policy : policies) {
    if (!policy.is_recorded()) sweep.policies.push_back(policy.name);
  }
  const std::vector<std::string> files = add_files(options.traces, sweep);
  const std::vector<Backend> backends =
      open_backends(options.device, {"sim"}, options.replay.verify, observer);
  const Charting charting(options, files.size(), policies.size(), backends.size());
  for (const Backend& backend : backends) sweep.devices.push_back(backend.info());
  run_own_part(options, request.shard, policies, backends, charting, sweep, observer);
  return sweep;
}

}  // namespace

Sweep run_comparison(const RunOptions& options, const SweepRequest& request, Observer& observer) {
  auto policies = parse_policies(options.policies, names_of(available_policies()), observer);
  if (request.with_plan &&
      std::ranges::none_of(policies, [](const NamedPolicy& policy) { return bool(policy.layout); }))
    policies.push_back(parse_named_policy(kPlannedPolicy));
  return run_sweep(options, request, policies, std::nullopt, observer);
}

Sweep run_tuning(const RunOptions& options, const SweepRequest& request, Observer& observer) {
  if (options.policies.size() != 1)
    fail("tune takes one policy, as in -p bump; vkpool compare ranks several");
  if (options.device.devices.size() > 1) fail("tune takes one device");
  const std::string& start = options.policies.front();
  if (!parse_policies({start}, {}, observer).front().factory.create)
    fail("{} is not an online policy, and has nothing to tune", quote(start));
  Space space = make_space(start, request.varied, request.most_settings);
  std::vector<NamedPolicy> policies;
  for (const std::string& policy : space.policies()) {
    try {
      policies.push_back({policy, parse_policy(policy)});
    } catch (const InputError& error) {
      fail("cannot try {}: {}", printable(policy), error.what());
    }
  }
  // The page of a tuning draws its curve, and no single replay.
  RunOptions without_charts = options;
  without_charts.for_page = false;
  return run_sweep(without_charts, request, policies, std::move(space), observer);
}

}  // namespace vkpool
