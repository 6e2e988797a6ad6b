#include "cli/gate_run.h"

#include <array>
#include <filesystem>
#include <memory>
#include <set>

#include "cli/batch.h"
#include "cli/console.h"
#include "core/system.h"
#include "gate/widening.h"
#include "report/caveats.h"
#include "report/gate/explaining.h"
#include "report/json.h"

namespace vkpool {

void GateRun::run(const std::vector<std::string>& files) {
  read_inputs();
  if (!report_.problems.empty()) return;
  chosen_ = typed_policies();
  std::vector<Target> targets =
      open_targets(arguments_.target, usual_devices(), arguments_.replay.verify);
  for (Target& target : targets) {
    Json device = describe(target);
    (&target == targets.data() ? run_.device : run_.other_devices.emplace_back()) = target.info();
    gate_.devices[target.info().id] = std::move(device);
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
  gate_.widening = options.widen;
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
    paths_.note_release_of(gate_.baseline);
  } catch (const InputError& unreadable) {
    fail("{}. To start anew, name a new file and add --update", unreadable.what());
  }
}

std::vector<std::string> GateRun::usual_devices() const {
  std::set<std::string> devices;
  for (const Baseline::Entry& entry : gate_.baseline.entries)
    devices.insert(paths_.to_use(entry.run.result.device));
  if (devices.empty()) return {"sim"};
  return {devices.begin(), devices.end()};
}

Json GateRun::describe(Target& target) const {
  const std::string typed = target.info().id;
  const std::string file = BaselinePaths::file_of(typed);
  if (file.empty()) return to_json(target.info());
  const Json profile = Json::parse(profile_text(target.profile()));
  const Json requirements{{"buffers", profile.value("buffers", Json())},
                          {"images", profile.value("images", Json())}};
  Json device = to_json(target.info());
  device["requirements"] = requirements;
  const auto is_same = [&](const Json& old) {
    const std::string stored = BaselinePaths::file_of(paths_.to_use(text_at(old, "id")));
    std::error_code missing;
    return std::filesystem::equivalent(stored, file, missing) ||
           std::ranges::all_of(
               std::array{"limits", "heaps", "memory_types", "requirements"},
               [&](const char* key) { return old.value(key, Json()) == device[key]; });
  };
  std::string id = paths_.to_store(typed);
  const Json& known = gate_.baseline.devices;
  const auto has_id = [&](const Json& old) { return old["id"] == id; };
  if (const auto same = std::ranges::find_if(known, is_same);
      same != known.end() && !starts_anew() && std::ranges::none_of(known, has_id) &&
      !gate_.devices.contains(text_at(*same, "id")))
    id = text_at(*same, "id");
  target.rename(id);
  device["id"] = id;
  return device;
}

std::vector<NamedPolicy> GateRun::typed_policies() const {
  std::vector<NamedPolicy> policies = parse_policies(arguments_.policies, {});
  for (NamedPolicy& policy : policies) {
    const std::string stored = paths_.to_store(policy.name);
    const auto known =
        std::ranges::find_if(gate_.baseline.entries, [&](const Baseline::Entry& entry) {
          return paths_.to_store(paths_.to_use(entry.run.result.policy)) == stored;
        });
    policy.name =
        known == gate_.baseline.entries.end() || starts_anew() ? stored : known->run.result.policy;
  }
  return policies;
}

std::vector<NamedPolicy> GateRun::stored_policies(
    const std::vector<const Measurement*>& before) const {
  if (before.empty()) return parse_policies({}, core_policies());
  std::vector<NamedPolicy> policies;
  for (const Measurement* each : before) {
    const std::string& name = each->result.policy;
    if (std::ranges::count(policies, name, &NamedPolicy::name) == 0)
      policies.emplace_back(parse_policies({paths_.to_use(name)}, {}).front()).name =
          starts_anew() ? paths_.to_store(paths_.to_use(name)) : name;
  }
  return policies;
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
  std::shared_ptr<const Summariser> summariser;
  for (const NamedPolicy& policy : chosen_.empty() ? stored_policies(before) : chosen_) {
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

std::string GateRun::write_over(const Baseline& latest) {
  std::vector<Json> entries;
  std::set<const Baseline::Entry*> replaced;
  for (const Judgement& judgement : report_.judgements) {
    const Result& result = judgement.run.result;
    const Baseline::Entry* old = latest.find(result.trace, result.policy, result.device);
    replaced.insert(old);
    const bool is_new_since =
        gate_.baseline.find(result.trace, result.policy, result.device) == nullptr;
    Json entry = baseline_entry(to_json(result), judgement.run);
    const bool widens =
        gate_.widening && old != nullptr && (judgement.baseline != nullptr || is_new_since);
    entries.push_back(widens ? widen_entry(old->json, std::move(entry)) : std::move(entry));
  }

  std::vector<std::string> dropped;
  std::set<Json> other_devices;
  std::set<Json> other_traces;
  for (const Baseline::Entry& entry : latest.entries) {
    const Result& old = entry.run.result;
    if (replaced.contains(&entry)) continue;
    if (arguments_.gate.partial ||
        gate_.baseline.find(old.trace, old.policy, old.device) == nullptr) {
      entries.push_back(entry.json);
      other_traces.insert(old.trace);
      if (!gate_.devices.contains(old.device)) other_devices.insert(old.device);
    } else {
      dropped.push_back(describe_subject(old));
    }
  }
  std::vector<Json> devices;
  for (const auto& [id, device] : gate_.devices) devices.push_back(device);
  std::ranges::copy_if(latest.devices, std::back_inserter(devices),
                       [&](const Json& device) { return other_devices.contains(device["id"]); });
  Json caveats = caveats_json(gather_caveats(run_.traces));
  for (const TraceRun& run : run_.traces) other_traces.erase(as_stored(run.name));
  std::ranges::copy_if(latest.caveats, std::back_inserter(caveats), [&](const Json& caveat) {
    return caveat.is_object() && other_traces.contains(caveat.value("trace", Json()));
  });
  // The file must not change with the order of the arguments.
  std::stable_sort(caveats.begin(), caveats.end());

  const size_t kept = entries.size() - report_.judgements.size();
  write_whole_file(report_.baseline_path,
                   format_baseline(std::move(entries), std::move(devices), std::move(caveats)));
  if (!dropped.empty())
    print_warning(fmt::format("dropped from the baseline: {}. --partial would have kept them",
                              join(dropped, "; ")));
  return fmt::format("{} {} {} {}{}{}.", gate_.widening ? "Widened" : "Wrote",
                     format_counted(report_.judgements.size(), "result"),
                     gate_.widening ? "in" : "to", report_.baseline_path,
                     kept > 0 ? fmt::format(", and kept {} from before", kept) : "",
                     dropped.empty() ? "" : ", and dropped " + join(dropped, "; "));
}

void GateRun::update_baseline() {
  const std::string& path = report_.baseline_path;
  const FolderLock lock(final_target(path).parent_path());
  std::error_code missing;
  const bool exists = std::filesystem::is_regular_file(path, missing) &&
                      std::filesystem::file_size(path, missing) > 0;
  report_.update = write_over(exists ? read_baseline(path) : Baseline{});
}

}  // namespace vkpool
