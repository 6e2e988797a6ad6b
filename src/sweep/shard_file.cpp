#include "sweep/shard_file.h"

#include <array>
#include <filesystem>

#include "advice/caveats.h"
#include "core/path.h"
#include "results/result_json.h"

namespace vkpool {
namespace {

constexpr auto kRuntimes =
    std::to_array<std::string_view>({"other", "pytorch", "rmm", "vma_drop_in", "onnx_model"});

Json space_json(const Space& space) {
  Json json{{"axes", Json::object()}, {"changes", Json::array()}};
  if (space.asked) json["asked"] = true;
  for (const Space::Axis& axis : space.axes) json["axes"][axis.option] = axis.values;
  for (const Space::Setting& setting : space.settings) json["changes"].push_back(setting.changes);
  return json;
}

Space read_space(const Json& json, const std::vector<std::string>& policies) {
  const auto changes = json.at("changes").get<std::vector<uint64_t>>();
  Space space{.asked = json.value("asked", false)};
  for (const auto& [option, values] : object_at(json, "axes").items())
    space.axes.push_back({option, values.get<std::vector<std::string>>()});
  if (space.axes.empty() || changes.size() + 1 != policies.size())
    fail("its settings do not match its policies");
  space.start = policies.front();
  for (size_t setting = 0; setting < changes.size(); ++setting)
    space.settings.push_back({policies[setting + 1], changes[setting]});
  return space;
}

/// The keys are what a message about a mismatch names.
Json job_json(const Sweep& sweep, const std::vector<size_t>& ranks) {
  std::vector<std::string> names(ranks.size());
  for (size_t file = 0; file < ranks.size(); ++file)
    names[ranks[file]] = Path(sweep.files[file].path).filename().string();
  Json devices = Json::array();
  for (const DeviceInfo& device : sweep.devices) {
    devices.push_back(to_json(device));
    devices.back()["estimate"] = device.estimate;
  }
  const auto& reuse = sweep.goal.min_reuse;
  Json job{{"vkpool version", VKPOOL_VERSION},
           {"command", sweep.space ? "tune" : "compare"},
           {"traces", names},
           {"policies", sweep.policies},
           {"devices", devices},
           {"search", sweep.space ? space_json(*sweep.space) : Json()},
           {"--min-reuse-rate", reuse ? Json(reuse->value()) : Json()},
           {"--max-footprint", or_null(sweep.goal.max_footprint)}};
  job.update(sweep.options);
  return job;
}

Sweep read_job(const Json& job) {
  if (const std::string version = text_at(job, "vkpool version"); version != VKPOOL_VERSION)
    fail("vkpool {} wrote it; merge with that version, or run the shards again",
         printable(version));
  Sweep sweep{.policies = job.at("policies")};
  if (has_value(job, "--min-reuse-rate"))
    sweep.goal.min_reuse = parse_rate(fmt::format("{:.9f}", job["--min-reuse-rate"].get<double>()));
  if (has_value(job, "--max-footprint"))
    sweep.goal.max_footprint = count_at(job, "--max-footprint");
  if (has_value(job, "search")) sweep.space = read_space(job["search"], sweep.policies);
  for (const Json& device : list_at(job, "devices")) sweep.devices.push_back(read_device(device));
  if (sweep.devices.empty()) fail("it names no device");
  sweep.files.resize(list_at(job, "traces").size());
  return sweep;
}

Json file_json(const Sweep::File& file, size_t rank, size_t policies) {
  Json json{{"rank", rank}, {"path", file.path}};
  if (!file.error.empty()) json["error"] = file.error;
  if (!file.error.empty() || file.runs.empty()) return json;
  const TraceRun& run = file.runs.front();
  json.update({{"name", run.name},
               {"fingerprint", file.fingerprint},
               {"requests", run.requests},
               {"peak_live_bytes", run.peak_live_bytes},
               {"has_shapes", run.has_shapes},
               {"runtime", kRuntimes.at(static_cast<size_t>(run.runtime))},
               {"read_with", run.read_with},
               {"recorded", run.results.size() > policies}});
  return json;
}

void read_file(const Json& json, ShardFile& read) {
  Sweep& sweep = read.sweep;
  const size_t rank = read.order.emplace_back(count_at(json, "rank"));
  if (rank >= sweep.files.size() || !sweep.files[rank].path.empty())
    fail("its traces are out of order");
  Sweep::File& file = sweep.files[rank] = {text_at(json, "path"), json.value("error", "")};
  if (!file.error.empty() || !read.shard.reads(sweep, rank)) return;
  file.fingerprint = text_at(json, "fingerprint");
  const bool recorded = json.at("recorded") == true;
  if (sweep.policies.empty() && !recorded) fail("its policies are wrong");
  const auto runtime = std::ranges::find(kRuntimes, json.value("runtime", "other"));
  if (runtime == kRuntimes.end()) fail("its runtime is unknown");
  file.runs.assign(
      sweep.devices.size(),
      {text_at(json, "name"), file.path, count_at(json, "requests"),
       count_at(json, "peak_live_bytes"), json.at("has_shapes") == true,
       std::vector<Result>(sweep.policies.size() + (recorded ? 1 : 0)),
       static_cast<Runtime>(runtime - kRuntimes.begin()), json.value("read_with", "")});
}

/// Calls `visit(run, device, policy)` for each result of this shard, in one order.
template <typename AnySweep, typename Visit>
void each_own_result(AnySweep& sweep, const Shard& shard, const std::vector<size_t>& files,
                     const std::vector<size_t>& ranks, Visit visit) {
  for (size_t place = 0; place < files.size(); ++place) {
    auto& file = sweep.files[files[place]];
    for (size_t device = 0; device < file.runs.size() && file.error.empty(); ++device) {
      for (size_t policy = 0; policy < file.runs[device].results.size(); ++policy) {
        if (shard.owns(sweep, ranks[place], device, policy))
          visit(file.runs[device], device, policy);
      }
    }
  }
}

void read_results(const Json& results, ShardFile& read) {
  const Sweep& sweep = read.sweep;
  size_t next = 0;
  each_own_result(
      read.sweep, read.shard, read.order, read.order,
      [&](TraceRun& run, size_t device, size_t policy) {
        const bool recorded = policy == sweep.policies.size();
        Result& result = run.results[policy];
        if (next < results.size()) result = read_whole_result(results[next++]);
        if (result.trace != run.name || result.device != sweep.devices[device].id ||
            result.placed == recorded || (!recorded && result.policy != sweep.policies[policy])) {
          fail("the result of {} on {} is missing or out of place; run this shard again",
               quote(recorded ? "recorded" : sweep.policies[policy]), quote(run.name));
        }
        const Figures& figures = result.figures;
        if (!result.failure && result.placed &&
            (figures.requests != run.requests ||
             (result.checked && figures.peak_reserved_bytes < figures.peak_live_bytes))) {
          fail("the figures of {} on {} are impossible; run this shard again", quote(result.policy),
               quote(run.name));
        }
      });
  if (next < results.size()) fail("it has results that are not this shard's; run it again");
}

}  // namespace

std::string shard_json(const Sweep& sweep, const Shard& shard) {
  const std::vector<size_t> ranks = sweep.file_ranks();
  Json json =
      to_json(RunReport{sweep.devices.front(), {sweep.devices.begin() + 1, sweep.devices.end()}});
  Json files = Json::array();
  std::vector<size_t> as_given;
  for (const Sweep::File& file : sweep.files) {
    files.push_back(file_json(file, ranks[as_given.size()], sweep.policies.size()));
    as_given.push_back(as_given.size());
  }
  std::vector<const Result*> results;
  each_own_result(sweep, shard, as_given, ranks, [&](const TraceRun& run, size_t, size_t policy) {
    json["results"].push_back(to_whole_json(*results.emplace_back(&run.results[policy])));
  });
  json["caveats"] = caveats_json(gather_caveats(results));
  json["errors"] = sweep.all_errors();
  json["shard"] = {{"index", shard.index},
                   {"count", shard.count},
                   {"job", job_json(sweep, ranks)},
                   {"files", files},
                   {"errors", sweep.errors}};
  std::string text = dump_json(json);
  require_readable_size(text, "split the sweep into more shards");
  return text;
}

ShardFile read_shard(const Json& json) try {
  if (!json.is_object() || json.value("format", Json()) != "vkpool-report")
    fail(R"(this is no report: it lacks "format":"vkpool-report")");
  require_first_version(json);
  if (!json.contains("shard")) fail("this report is not a shard; it was written without --shard");
  const Json& section = object_at(json, "shard");
  ShardFile read{
      parse_shard(fmt::format("{}/{}", count_at(section, "index"), count_at(section, "count")))};
  read.job = object_at(section, "job");
  read.sweep = read_job(read.job);
  read.sweep.errors = section.at("errors").get<std::vector<std::string>>();
  for (const Json& file : list_at(section, "files")) read_file(file, read);
  if (read.order.size() != read.sweep.files.size()) fail("its list of traces is incomplete");
  read_results(list_at(json, "results"), read);
  return read;
} catch (const Json::exception& error) {
  const std::string_view cause = error.what();
  fail("this shard is damaged: {}; run it again",
       shorten(printable(cause.substr(cause.find(' ') + 1)), 200));
}

}  // namespace vkpool
