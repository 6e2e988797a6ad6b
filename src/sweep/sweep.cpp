#include "sweep/sweep.h"

#include <algorithm>
#include <cassert>
#include <filesystem>

#include "core/path.h"

namespace vkpool {

std::vector<std::string> Sweep::all_errors() const {
  std::vector<std::string> all = errors;
  for (const File& file : files) {
    if (!file.error.empty()) all.push_back(file.error);
  }
  return all;
}

bool Sweep::has_usable_file() const { return std::ranges::count(files, "", &File::error) > 0; }

bool Sweep::has_untrustworthy_result() const {
  return std::ranges::any_of(files, [](const File& file) {
    return file.error.empty() && std::ranges::any_of(file.runs, [](const TraceRun& run) {
             return std::ranges::any_of(run.results, &Result::untrustworthy);
           });
  });
}

SweepConclusion conclude(Sweep sweep) {
  assert(sweep.has_usable_file());
  SweepConclusion conclusion;
  for (size_t device = 0; device < sweep.devices.size(); ++device) {
    RunReport& report = conclusion.reports.emplace_back(
        RunReport{.device = sweep.devices[device], .errors = sweep.all_errors()});
    for (Sweep::File& file : sweep.files) {
      if (file.error.empty()) report.traces.push_back(std::move(file.runs[device]));
    }
    if (!sweep.space)
      conclusion.comparisons.push_back(compare_runs(report.traces, sweep.goal.min_reuse));
  }
  if (!sweep.space) return conclusion;
  std::vector<TraceRun>& traces = conclusion.reports.front().traces;
  conclusion.tuning = tune(std::move(*sweep.space), sweep.goal, traces);
  // The results of `tune` are those of its settings alone.
  for (TraceRun& trace : traces) {
    if (trace.recorded() != nullptr) trace.results.pop_back();
  }
  return conclusion;
}

std::vector<size_t> Sweep::file_ranks() const {
  std::vector<std::tuple<std::string, std::string, size_t>> sorted;
  for (const File& file : files)
    sorted.emplace_back(Path(file.path).filename().string(), file.path, sorted.size());
  std::ranges::sort(sorted);
  std::vector<size_t> ranks(files.size());
  for (size_t rank = 0; rank < sorted.size(); ++rank) ranks[std::get<2>(sorted[rank])] = rank;
  return ranks;
}

bool Shard::owns(const Sweep& sweep, size_t file_rank, size_t device, size_t policy) const {
  const size_t policies = std::max<size_t>(sweep.policies.size(), 1);
  const size_t replay =
      (file_rank * sweep.devices.size() + device) * policies + std::min(policy, policies - 1);
  return replay % count + 1 == index;
}

bool Shard::reads(const Sweep& sweep, size_t file_rank) const {
  const size_t replays = sweep.devices.size() * std::max<size_t>(sweep.policies.size(), 1);
  return (index - 1 + count - file_rank * replays % count) % count < replays;
}

Shard parse_shard(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) fail("write I/N, such as 2/4, not {}", quote(text));
  const Shard shard{parse_count(text.substr(0, slash)), parse_count(text.substr(slash + 1))};
  if (shard.index == 0 || shard.index > shard.count)
    fail("in {}, I must be from 1 to N; the first of four shards is 1/4", quote(text));
  if (shard.count > kMostShards) fail("N must be at most {}", format_count(kMostShards));
  return shard;
}

}  // namespace vkpool
