#include "run/gate.h"

#include <array>
#include <deque>
#include <filesystem>
#include <memory>
#include <set>

#include "core/path.h"
#include "policy/registry.h"
#include "results/result_json.h"
#include "run/baseline_paths.h"
#include "run/baseline_update.h"
#include "run/charting.h"
#include "run/scheduler.h"
#include "run/setup.h"

namespace vkpool {
namespace {

/// The baseline and the file of limits may lie in a folder of traces.
std::vector<std::string> trace_files(const RunOptions& options, const GateRequest& request) {
  std::vector<std::string> files = expand_folders(options.traces);
  std::erase_if(files, [&](const std::string& file) {
    std::error_code missing;
    return std::filesystem::equivalent(Path(file), Path(request.baseline), missing) ||
           std::filesystem::equivalent(Path(file), Path(request.config.value_or("")), missing);
  });
  if (files.empty()) fail("there is no trace but the baseline or the file of limits; name one");
  return files;
}

/// What a page marks of a judgement: the limits on its footprint, and where it broke any limit.
PageView::Replay marks_of(const Judgement& judgement) {
  PageView::Replay marks;
  for (const Check& check : judgement.checks) {
    if (check.first_over)
      marks.landmarks.push_back({"Over " + check.flag, check.first_over->event});
    if (check.gauge.metric != Metric::footprint) continue;
    if (check.bound) marks.guides.push_back({"limit", check.bound->floor()});
    if (check.baseline) marks.guides.push_back({"baseline", check.baseline->floor()});
  }
  return marks;
}

/// One run of `vkpool gate`, from reading the baseline to writing it.
class GateRun {
 public:
  GateRun(const RunOptions& options, const GateRequest& request, Gate& gate, GateReport& report,
          Observer& observer)
      : options_(options),
        request_(request),
        gate_(gate),
        report_(report),
        observer_(observer),
        paths_(request.baseline) {}

  /// Throws an InputError or a DeviceError if it cannot begin.
  void run(const std::vector<std::string>& files);

 private:
  void read_inputs();
  bool starts_anew() const { return gate_.updating && !gate_.widening && !request_.partial; }
  std::vector<std::string> usual_devices() const;
  /// Describes the device as a baseline does. A profile's file also gives the device its name
  /// there.
  Json describe(Backend& backend) const;
  /// Each policy has the name that the baseline knows it by.
  std::vector<NamedPolicy> typed_policies() const;
  std::vector<NamedPolicy> stored_policies(const std::vector<const Measurement*>& before) const;
  /// Like the policies, the settings are the baseline's unless they are given.
  ReplayOptions options_for(const std::string& policy,
                            const std::vector<const Measurement*>& before) const;
  /// Adds a job for each policy. Each job fills in a new element of `judgements`.
  void plan_jobs(size_t file, const Trace& trace, const Backend& backend, const Charting& charting,
                 std::deque<Judgement>& judgements, std::vector<Job>& jobs) const;
  void replay_all(const std::vector<std::string>& files, const std::vector<Backend>& backends);

  const RunOptions& options_;
  const GateRequest& request_;
  Gate& gate_;
  GateReport& report_;
  Observer& observer_;
  BaselinePaths paths_;
  /// The policies that were given with -p.
  std::vector<NamedPolicy> chosen_;
};

void GateRun::run(const std::vector<std::string>& files) {
  read_inputs();
  if (!report_.problems.empty()) return;
  chosen_ = typed_policies();
  if (chosen_.empty() && std::ranges::any_of(gate_.baseline.entries, [](const auto& entry) {
        return plugin_settings(entry.run.result.policy).has_value();
      }))
    observer_.before_plugin();
  std::vector<Backend> backends =
      open_backends(options_.device, usual_devices(), options_.replay.verify, observer_);
  for (Backend& backend : backends) {
    Json device = describe(backend);
    (&backend == backends.data() ? report_.run.device : report_.run.other_devices.emplace_back()) =
        backend.info();
    gate_.devices[backend.info().id] = std::move(device);
  }
  replay_all(files, backends);
  if (!report_.problems.empty()) return;
  report_.problems =
      gate_.unused_overrides(report_.judgements, request_.partial || !gate_.updating);
  if (gate_.updating) {
    if (report_.passed())
      report_.update = update_baseline(gate_, report_, request_.partial, observer_);
  } else if (request_.partial) {
    report_.skipped_entries = gate_.entries_without(report_.judgements).size();
  } else {
    std::ranges::move(gate_.absent_entries(report_.judgements),
                      std::back_inserter(report_.problems));
  }
}

void GateRun::read_inputs() {
  gate_.flags = request_.limits;
  gate_.updating = request_.update;
  gate_.widening = request_.widen;
  if (request_.config) gate_.limits_file = read_limits_file(*request_.config);

  std::vector<const Limits*> sources{&gate_.flags, &gate_.limits_file.everywhere};
  for (const LimitsFile::Override& each : gate_.limits_file.overrides)
    sources.push_back(&each.limits);
  for (const Limits* limits : sources) {
    for (const std::string& warning : limits->warnings()) observer_.warn(warning);
  }

  std::error_code error;
  const bool exists = std::filesystem::exists(Path(request_.baseline), error);
  if (request_.update) {
    if (!exists || std::filesystem::file_size(Path(request_.baseline), error) == 0) return;
  } else if (!exists) {
    report_.problems.push_back({"no_baseline",
                                fmt::format("the baseline {} does not exist; --update writes it",
                                            quote(request_.baseline)),
                                true});
    return;
  }
  try {
    gate_.baseline = read_baseline(request_.baseline);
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

Json GateRun::describe(Backend& backend) const {
  const std::string typed = backend.info().id;
  const std::string file = BaselinePaths::file_of(typed);
  if (file.empty()) return to_json(backend.info());
  const Json profile = Json::parse(profile_text(backend.profile()));
  const Json requirements{{"buffers", profile.value("buffers", Json())},
                          {"images", profile.value("images", Json())}};
  Json device = to_json(backend.info());
  device["requirements"] = requirements;
  const auto is_same = [&](const Json& old) {
    const std::string stored = BaselinePaths::file_of(paths_.to_use(text_at(old, "id")));
    std::error_code missing;
    return std::filesystem::equivalent(Path(stored), Path(file), missing) ||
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
  backend.rename(id);
  device["id"] = id;
  return device;
}

std::vector<NamedPolicy> GateRun::typed_policies() const {
  std::vector<NamedPolicy> policies = parse_policies(options_.policies, {}, observer_);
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
  // Traces load on several threads, so `run` has already announced any plugin.
  Observer silent;
  if (before.empty()) return parse_policies({}, core_policies(), silent);
  std::vector<NamedPolicy> policies;
  for (const Measurement* each : before) {
    const std::string& name = each->result.policy;
    if (std::ranges::count(policies, name, &NamedPolicy::name) == 0)
      policies.emplace_back(parse_policies({paths_.to_use(name)}, {}, silent).front()).name =
          starts_anew() ? paths_.to_store(paths_.to_use(name)) : name;
  }
  return policies;
}

ReplayOptions GateRun::options_for(const std::string& policy,
                                   const std::vector<const Measurement*>& before) const {
  ReplayOptions options = options_.replay;
  if (before.empty()) return options;
  const auto same = std::ranges::find_if(
      before, [&](const Measurement* each) { return each->result.policy == policy; });
  const Measurement& like = same != before.end() ? **same : *before.front();
  if (!request_.budget_given) options.budget = like.result.budget_bytes;
  if (!request_.warmup_given) options.warmup = like.warmup.value_or(options.warmup);
  return options;
}

void GateRun::plan_jobs(size_t file, const Trace& trace, const Backend& backend,
                        const Charting& charting, std::deque<Judgement>& judgements,
                        std::vector<Job>& jobs) const {
  const std::string name = as_stored(trace.name);
  const std::vector<const Measurement*> before = gate_.baseline.precedents(name, backend.info().id);
  // Unless devices are named, a trace runs on those that the baseline has it on.
  if (options_.device.devices.empty() && !before.empty() && before.front()->result.trace == name &&
      before.front()->result.device != backend.info().id &&
      gate_.devices.contains(before.front()->result.device))
    return;
  const std::vector<NamedPolicy> policies = chosen_.empty() ? stored_policies(before) : chosen_;
  const auto first =
      std::make_shared<const Summariser>(trace, options_for(policies.front().name, before).warmup);
  PageView::Setup setup = charting.for_file(trace);
  setup.leaked = first->leaked_requests();
  const auto charted = std::make_shared<TraceRun>(
      charting.begin(file, trace, &first->index(), policies.size(), std::move(setup)));

  std::shared_ptr<const Summariser> summariser = first;
  for (size_t place = 0; place < policies.size(); ++place) {
    ReplayOptions options = options_for(policies[place].name, before);
    if (summariser->warmup() != options.warmup)
      summariser = std::make_shared<const Summariser>(trace, options.warmup);
    jobs.emplace_back([&, &judgement = judgements.emplace_back(), policy = policies[place], options,
                       summariser, first, charted, place](const auto& progress) mutable {
      ReplayLog log;
      options.log = &log;
      options.progress = progress;
      judgement = gate_.judge(backend.run(trace, policy, options), *summariser, log);
      judgement.page = charted->page;
      charted->results[place] = judgement.run.result;
      Charting::add(*charted, place, first->index(), std::move(log), marks_of(judgement));
    });
  }
}

void GateRun::replay_all(const std::vector<std::string>& files,
                         const std::vector<Backend>& backends) {
  std::vector<TraceRun> runs(files.size());
  std::vector<std::deque<Judgement>> judgements(files.size());
  const Charting charting(options_, files.size(), chosen_.size(), backends.size());
  const auto plan = [&](size_t file, const Trace& trace) {
    runs[file] = {trace.name, trace.path};
    std::vector<Job> jobs;
    for (const Backend& backend : backends)
      plan_jobs(file, trace, backend, charting, judgements[file], jobs);
    return jobs;
  };
  const BatchOutcome outcome =
      run_batch(files, options_.load, threads_for(backends, options_.jobs), plan, observer_);

  for (const std::string& error : outcome.errors) report_.problems.push_back({"bad_input", error});
  for (size_t file = 0; file < files.size(); ++file) {
    if (!outcome.usable[file]) continue;
    TraceRun& run = report_.run.traces.emplace_back(std::move(runs[file]));
    for (Judgement& judgement : judgements[file]) {
      run.results.push_back(judgement.run.result);
      report_.judgements.push_back(std::move(judgement));
    }
  }
}

}  // namespace

GateReport run_gate(const RunOptions& options, const GateRequest& request, Observer& observer) {
  const auto gate = std::make_shared<Gate>();
  GateReport report{.baseline_path = request.baseline, .gate = gate, .updating = request.update};
  try {
    GateRun(options, request, *gate, report, observer).run(trace_files(options, request));
  } catch (const InputError& error) {
    report.problems.push_back({"bad_input", error.what()});
  } catch (const DeviceError& error) {
    report.problems.push_back({kNoDevice, error.what()});
  }
  return report;
}

}  // namespace vkpool
