#include "run/baseline_update.h"

#include <filesystem>
#include <set>

#include "advice/caveats.h"
#include "core/path.h"
#include "results/result_json.h"
#include "system/files.h"
#include "system/locks.h"

namespace vkpool {
namespace {

/// `latest` is the baseline as it is now, with whatever other jobs have added during this run.
std::string write_over(const Baseline& latest, const Gate& gate, const GateReport& report,
                       bool partial, Observer& observer) {
  std::vector<Json> entries;
  std::set<const Baseline::Entry*> replaced;
  for (const Judgement& judgement : report.judgements) {
    const Result& result = judgement.run.result;
    const Baseline::Entry* old = latest.find(result.trace, result.policy, result.device);
    replaced.insert(old);
    const bool is_new_since =
        gate.baseline.find(result.trace, result.policy, result.device) == nullptr;
    Json entry = baseline_entry(judgement.run);
    const bool widens =
        gate.widening && old != nullptr && (judgement.baseline != nullptr || is_new_since);
    entries.push_back(widens ? widen_entry(old->json, std::move(entry)) : std::move(entry));
  }

  std::vector<std::string> dropped;
  std::set<Json> other_devices;
  std::set<Json> other_traces;
  for (const Baseline::Entry& entry : latest.entries) {
    const Result& old = entry.run.result;
    if (replaced.contains(&entry)) continue;
    if (partial || gate.baseline.find(old.trace, old.policy, old.device) == nullptr) {
      entries.push_back(entry.json);
      other_traces.insert(old.trace);
      if (!gate.devices.contains(old.device)) other_devices.insert(old.device);
    } else {
      dropped.push_back(describe_subject(old));
    }
  }
  std::vector<Json> devices;
  for (const auto& [id, device] : gate.devices) devices.push_back(device);
  std::ranges::copy_if(latest.devices, std::back_inserter(devices),
                       [&](const Json& device) { return other_devices.contains(device["id"]); });
  Json caveats = caveats_json(gather_caveats(report.run.traces));
  for (const TraceRun& run : report.run.traces) other_traces.erase(as_stored(run.name));
  std::ranges::copy_if(latest.caveats, std::back_inserter(caveats), [&](const Json& caveat) {
    return caveat.is_object() && other_traces.contains(caveat.value("trace", Json()));
  });
  // The file must not change with the order of the arguments.
  std::stable_sort(caveats.begin(), caveats.end());

  const size_t kept = entries.size() - report.judgements.size();
  write_whole_file(report.baseline_path,
                   format_baseline(std::move(entries), std::move(devices), std::move(caveats)));
  if (!dropped.empty())
    observer.warn(fmt::format("dropped from the baseline: {}. --partial would have kept them",
                              join(dropped, "; ")));
  return fmt::format("{} {} {} {}{}{}.", gate.widening ? "Widened" : "Wrote",
                     format_counted(report.judgements.size(), "result"),
                     gate.widening ? "in" : "to", report.baseline_path,
                     kept > 0 ? fmt::format(", and kept {} from before", kept) : "",
                     dropped.empty() ? "" : ", and dropped " + join(dropped, "; "));
}

}  // namespace

std::string update_baseline(const Gate& gate, const GateReport& report, bool partial,
                            Observer& observer) {
  const std::string& path = report.baseline_path;
  const FolderLock lock(final_target(path).parent_path());
  std::error_code missing;
  const bool exists = std::filesystem::is_regular_file(Path(path), missing) &&
                      std::filesystem::file_size(Path(path), missing) > 0;
  return write_over(exists ? read_baseline(path) : Baseline{}, gate, report, partial, observer);
}

}  // namespace vkpool
