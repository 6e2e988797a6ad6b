#include "cli/sweep_run.h"

#include <memory>

#include "advice/continuation.h"
#include "cli/batch.h"
#include "cli/charting.h"
#include "cli/sweep_output.h"
#include "core/error.h"
#include "report/json.h"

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

Json deciding_options(const Arguments& arguments) {
  const ReplayOptions& replay = arguments.replay;
  const VulkanOptions& vulkan = arguments.target.vulkan;
  return {{"--budget", or_null(replay.budget)}, {"--warmup", replay.warmup},
          {"--no-check", !replay.check},        {"--verify", replay.verify},
          {"--validate", vulkan.validate},      {"--layer", vulkan.layers},
          {"--extension", vulkan.extensions},   {"--lenient", arguments.load.lenient},
          {"--from", arguments.load.format},    {"--trace-device", arguments.load.device}};
}

/// What a trace's growth calls for.
struct Outlook {
  Caveat caveat;
  Continuation continuation;
};

/// Null unless its sizes keep growing.
std::shared_ptr<const Outlook> outlook_of(const TraceIndex& index) {
  const std::vector<Growth> growing = find_growth(index);
  if (growing.empty()) return nullptr;
  return std::make_shared<const Outlook>(
      Outlook{growth_caveat(index, growing), Continuation(index, growing)});
}

void look_ahead(const Outlook& outlook, const NamedPolicy& policy, Result& result) {
  result.caveats.push_back(outlook.caveat);
  if (!policy.factory.create || result.failure) return;
  std::unique_lock lock(serial_policy_mutex(), std::defer_lock);
  if (policy.factory.serial) lock.lock();
  result.longer_run = outlook.continuation.run(policy.factory, result.figures.peak_reserved_bytes);
}

/// Fills in one result of `run`, and with an `index` its charts.
Job replay_job(const Trace& trace, const Target& target, const NamedPolicy& policy,
               ReplayOptions options, const std::shared_ptr<const TraceIndex>& index,
               const std::shared_ptr<const Outlook>& outlook, TraceRun& run, size_t place) {
  return [&trace, &target, &run, policy, options, index, outlook,
          place](const auto& progress) mutable {
    ReplayLog log;
    options.progress = progress;
    options.log = index ? &log : nullptr;
    run.results[place] = target.run(trace, policy, options);
    if (index) Charting::add(run, place, *index, log);
    if (outlook) look_ahead(*outlook, policy, run.results[place]);
  };
}

void run_own_part(const Arguments& arguments, const std::vector<NamedPolicy>& policies,
                  const std::vector<Target>& targets, const Charting& charting, Sweep& sweep) {
  const Shard shard = arguments.shard.value_or(Shard{});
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
    if (arguments.shard) file.fingerprint = trace.fingerprint();
    file.runs.resize(targets.size());
    const std::vector<NamedPolicy> chosen = with_recorded(policies, trace);
    const auto whole_index = std::make_shared<const TraceIndex>(trace);
    const auto outlook = outlook_of(*whole_index);
    std::vector<Job> jobs;
    for (size_t device = 0; device < targets.size(); ++device) {
      const auto index = device == 0 && charting.wanted(number) ? whole_index : nullptr;
      TraceRun& run = file.runs[device] = charting.begin(number, trace, index.get(), chosen.size());
      for (size_t place = 0; place < chosen.size(); ++place) {
        if (shard.owns(sweep, ranks[number], device, place))
          jobs.push_back(replay_job(trace, targets[device], chosen[place], arguments.replay, index,
                                    outlook, run, place));
      }
    }
    return jobs;
  };
  const BatchOutcome outcome =
      run_batch(paths, arguments.load, threads_for(targets, arguments.jobs), plan);
  auto error = outcome.errors.begin();
  for (size_t own = 0; own < own_files.size(); ++own) {
    if (!outcome.usable[own]) sweep.files[own_files[own]].error = *error++;
  }
}

}  // namespace

ExitCode run_sweep(const Arguments& arguments, const std::vector<NamedPolicy>& policies,
                   std::optional<Space> space) {
  if (arguments.shard && arguments.timeline)
    fail("--timeline needs every replay; drop it, or --shard");
  Sweep sweep{
      .goal = arguments.goal, .space = std::move(space), .options = deciding_options(arguments)};
  for (const NamedPolicy& policy : policies) {
    if (!policy.is_recorded()) sweep.policies.push_back(policy.name);
  }
  const std::vector<std::string> files = add_files(arguments.traces, sweep);
  SweepOutput output(arguments.output, sweep, arguments.shard);
  const Charting charting(arguments, files.size(), policies.size(),
                          output.format() == Format::html && !sweep.space);
  const std::vector<Target> targets =
      open_targets(arguments.target, {"sim"}, arguments.replay.verify);
  for (const Target& target : targets) sweep.devices.push_back(target.info());

  run_own_part(arguments, policies, targets, charting, sweep);
  const ExitCode code = output.write();
  if (!output.reports().empty()) charting.write_timeline(output.reports().front());
  return code;
}

}  // namespace vkpool
