#include "cli/gate_run.h"

#include <filesystem>
#include <memory>
#include <set>

#include "cli/batch.h"
#include "cli/console.h"
#include "core/system.h"
#include "report/caveats.h"
#include "report/gate/explaining.h"
#include "report/json.h"

namespace vkpool {

void GateRun::run(const std::vector<std::string>& files) {
  read_inputs();
  if (!report_.problems.empty()) return;
  chosen_ = parse_policies(arguments_.policies, {});
  const std::vector<Target> targets =
      open_targets(arguments_.target, usual_devices(), arguments_.replay.verify);
  for (const Target& target : targets) {
    (&target == targets.data() ? run_.device : run_.other_devices.emplace_back()) = target.info();
    gate_.devices[target.info().id] = to_json(target.info());
  }
  replay_all(files, targets);
  if (!report_.problems.empty()) return;
  report_.problems =
      gate_.unused_overrides(report_.judgements, arguments_.gate.partial || !gate_.updating);
  if (gate_.updating) {
    if (report_.passed()) update_baseline();
  } else if (arguments_.gate.partial) {
    report_.skipped_entries = gate_.entries_without(report_.judgements).size();
  } else {
    std::ranges::move(gate_.absent_entries(report_.judgements),
                      std::back_inserter(report_.problems));
  }
}

void GateRun::read_inputs() {
  const GateOptions& options = arguments_.gate;
  gate_.flags = arguments_.limits;
  gate_.updating = options.update;
  if (options.config) gate_.limits_file = read_limits_file(*options.config);

  std::vector<const Limits*> sources{&gate_.flags, &gate_.limits_file.everywhere};
  for (const LimitsFile::Override& each : gate_.limits_file.overrides)
    sources.push_back(&each.limits);
  for (const Limits* limits : sources) std::ranges::for_each(limits->warnings(), print_warning);

  std::error_code error;
  const bool exists = std::filesystem::exists(options.baseline, error);
  if (options.update) {
    if (!exists || std::filesystem::file_size(options.baseline, error) == 0) return;
  } else if (!exists) {
    report_.problems.push_back(
        {"no_baseline",
         fmt::format("the baseline {} does not exist; --update writes it", quote(options.baseline)),
         true});
    return;
  }
  try {
    gate_.baseline = read_baseline(options.baseline);
  } catch (const InputError& unreadable) {
    fail("{}. To start anew, name a new file and add --update", unreadable.what());
  }
}

std::vector<std::string> GateRun::usual_devices() const {
  std::set<std::string> devices;
  for (const Baseline::Entry& entry : gate_.baseline.entries)
    devices.insert(entry.run.result.device);
  if (devices.empty()) return {"sim"};
  return {devices.begin(), devices.end()};
}

ReplayOptions GateRun::options_for(const std::string& policy,
                                   const std::vector<const Measurement*>& before) const {
  ReplayOptions options = arguments_.replay;
  if (before.empty()) return options;
  const auto same = std::ranges::find_if(
      before, [&](const Measurement* each) { return each->result.policy == policy; });
  const Measurement& like = same != before.end() ? **same : *before.front();
  if (!arguments_.budget_given) options.budget = like.result.budget_bytes;
  if (!arguments_.warmup_given) options.warmup = like.warmup.value_or(options.warmup);
  return options;
}

void GateRun::plan_jobs(const Trace& trace, const Target& target, std::deque<Judgement>& judgements,
                        std::vector<Job>& jobs) const {
  const std::string name = as_stored(trace.name);
  const std::vector<const Measurement*> before = gate_.baseline.precedents(name, target.info().id);
  // Unless devices are named, a trace runs on those that the baseline has it on.
  if (arguments_.target.devices.empty() && !before.empty() &&
      before.front()->result.trace == name && before.front()->result.device != target.info().id &&
      gate_.devices.contains(before.front()->result.device))
    return;
  std::vector<std::string> names;
  names.reserve(before.size());
  for (const Measurement* each : before) names.push_back(each->result.policy);

  std::shared_ptr<const Summariser> summariser;
  for (const NamedPolicy& policy :
       chosen_.empty() ? parse_policies(names, core_policies()) : chosen_) {
    ReplayOptions options = options_for(policy.name, before);
    if (!summariser || summariser->warmup() != options.warmup)
      summariser = std::make_shared<const Summariser>(trace, options.warmup);
    jobs.emplace_back([&, &judgement = judgements.emplace_back(), policy, options,
                       summariser](const auto& progress) mutable {
      ReplayLog log;
      options.log = &log;
      options.progress = progress;
      judgement = gate_.judge(target.run(trace, policy, options), *summariser, log);
    });
  }
}

void GateRun::replay_all(const std::vector<std::string>& files,
                         const std::vector<Target>& targets) {
  std::vector<TraceRun> runs(files.size());
  std::vector<std::deque<Judgement>> judgements(files.size());
  const auto plan = [&](size_t file, const Trace& trace) {
    runs[file] = {trace.name, trace.path};
    std::vector<Job> jobs;
    for (const Target& target : targets) plan_jobs(trace, target, judgements[file], jobs);
    return jobs;
  };
  const BatchOutcome outcome =
      run_batch(files, arguments_.load, threads_for(targets, arguments_.jobs), plan);

  for (const std::string& error : outcome.errors) report_.problems.push_back({"bad_input", error});
  for (size_t file = 0; file < files.size(); ++file) {
    if (!outcome.usable[file]) continue;
    TraceRun& run = run_.traces.emplace_back(std::move(runs[file]));
    for (Judgement& judgement : judgements[file]) {
      run.results.push_back(judgement.run.result);
      report_.judgements.push_back(std::move(judgement));
    }
  }
}

void GateRun::update_baseline() {
  std::vector<Json> entries;
  for (const Judgement& judgement : report_.judgements)
    entries.push_back(baseline_entry(to_json(judgement.run.result), judgement.run));

  std::vector<std::string> dropped;
  std::set<std::string> other_devices;
  for (const Baseline::Entry* entry : gate_.entries_without(report_.judgements)) {
    const Result& old = entry->run.result;
    if (arguments_.gate.partial) {
      entries.push_back(entry->json);
      if (!gate_.devices.contains(old.device)) other_devices.insert(old.device);
    } else {
      dropped.push_back(describe_subject(old));
    }
  }
  std::vector<Json> devices;
  for (const auto& [id, device] : gate_.devices) devices.push_back(device);
  std::ranges::copy_if(
      gate_.baseline.devices, std::back_inserter(devices),
      [&](const Json& device) { return other_devices.contains(text_at(device, "id")); });

  Json caveats = caveats_json(gather_caveats(run_.traces));
  for (const Json& old : gate_.baseline.caveats) {
    const std::string trace = old.is_object() ? old.value("trace", Json()).dump() : "";
    const auto is_of = [&](const TraceRun& run) {
      return Json(as_stored(run.name)).dump() == trace;
    };
    if (arguments_.gate.partial && std::ranges::none_of(run_.traces, is_of)) caveats.push_back(old);
  }
  // The file must not change with the order of the arguments.
  std::stable_sort(caveats.begin(), caveats.end());

  const size_t kept = entries.size() - report_.judgements.size();
  write_whole_file(report_.baseline_path,
                   format_baseline(std::move(entries), std::move(devices), std::move(caveats)));
  report_.update = fmt::format(
      "Wrote {} to {}{}{}.", format_counted(report_.judgements.size(), "result"),
      report_.baseline_path, kept > 0 ? fmt::format(", and kept {} from before", kept) : "",
      dropped.empty() ? "" : ", and dropped " + join(dropped, "; "));
  if (!dropped.empty())
    print_warning(fmt::format("dropped from the baseline: {}. --partial would have kept them",
                              join(dropped, "; ")));
}

}  // namespace vkpool
