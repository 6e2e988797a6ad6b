#include "gate/baseline.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "results/result_json.h"

namespace vkpool {
namespace {

// A baseline keeps this many of the largest tags and shapes by each field.
constexpr size_t kBaselineTags = 24;
constexpr size_t kBaselineShapes = 12;

std::string one_line(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json contribution_json(const Contribution& contribution) {
  Json json = Json::object();
  for (const ContributionField& field : kContributionFields) {
    if (contribution.*field.member > 0) json[field.name] = contribution.*field.member;
  }
  return json;
}

Contribution read_contribution(const Json& json) {
  Contribution contribution;
  for (const ContributionField& field : kContributionFields) {
    if (json.contains(field.name)) contribution.*field.member = count_at(json, field.name);
  }
  return contribution;
}

void write_contributions(const Contributions& all, const std::string& key, Json& summary) {
  summary[key] = Json::object();
  for (const auto& [name, contribution] : all.named)
    summary[key][name] = contribution_json(contribution);
  summary["other_" + key + "_at_most"] = contribution_json(all.ceiling);
}

Contributions read_contributions(const Json& summary, const std::string& key) {
  Contributions all{
      .ceiling = read_contribution(object_at(summary, ("other_" + key + "_at_most").c_str()))};
  for (const auto& [name, json] : object_at(summary, key.c_str()).items())
    all.named[name] = read_contribution(json);
  return all;
}

Measurement read_measurement(const Json& json) {
  Measurement run{read_gated_result(json)};
  if (has_value(json, "summary")) {
    const Json& summary = object_at(json, "summary");
    run.warmup = count_at(summary, "warmup");
    run.summary = {text_at(summary, "fingerprint"),
                   has_value(summary, "leaked_bytes")
                       ? std::optional(count_at(summary, "leaked_bytes"))
                       : std::nullopt,
                   read_contributions(summary, "tags"), read_contributions(summary, "shapes")};
    if (has_value(summary, "contents")) run.summary->contents = text_at(summary, "contents");
    if (has_value(summary, "caveat_kinds")) {
      BlindSpots& spots = run.summary->blind_spots.emplace();
      for (const Json& kind : list_at(summary, "caveat_kinds"))
        spots.caveat_kinds.insert(kind.is_string() ? kind.get<std::string>() : "");
      spots.uncounted_resources = count_at(summary, "uncounted_resources");
    }
  }
  if (has_value(json, "widened_runs") && json.value("overhead", Json()).is_number()) {
    constexpr double kLargestOverhead = 1e9;
    const double overhead = std::clamp(json["overhead"].get<double>(), 0.0, kLargestOverhead);
    run.widened_overhead = {static_cast<uint64_t>(std::ceil(overhead * Ratio::kOne)), Ratio::kOne};
  }
  return run;
}

/// Keeps the higher of every number, so that a tag is blamed only for more than it ever had.
void keep_higher_throughout(const Json& old, Json& fresh) {
  for (const auto& [key, value] : old.items()) {
    if (value.is_object() && fresh.contains(key)) {
      keep_higher_throughout(value, fresh[key]);
    } else if (!fresh.contains(key) || (value.is_number() && value > fresh[key])) {
      fresh[key] = value;
    }
  }
}

auto key_of(const Json& entry) {
  return std::tuple(text_at(entry, "trace"), text_at(entry, "policy"), text_at(entry, "device"));
}

/// An object of plain values takes one line, unless it is a whole entry.
void write_nested(const Json& json, size_t depth, std::string& out) {
  if (!json.is_structured() || std::ranges::none_of(json, &Json::is_structured)) {
    out += one_line(json);
    return;
  }
  const char* separator = json.is_object() ? "{\n" : "[\n";
  for (const auto& [key, value] : json.items()) {
    out += std::exchange(separator, ",\n") + std::string(depth + 1, ' ');
    if (json.is_object()) out += one_line(key) + ": ";
    write_nested(value, depth + 1, out);
  }
  out += '\n' + std::string(depth, ' ') + (json.is_object() ? '}' : ']');
}

}  // namespace

const Baseline::Entry* Baseline::find(const std::string& trace, const std::string& policy,
                                      const std::string& device) const {
  const auto found = std::ranges::find_if(entries, [&](const Entry& entry) {
    const Result& result = entry.run.result;
    return result.trace == trace && result.policy == policy && result.device == device;
  });
  return found == entries.end() ? nullptr : &*found;
}

std::vector<const Measurement*> Baseline::precedents(const std::string& trace,
                                                     const std::string& device) const {
  std::vector<const Measurement*> nearest;
  int best = 0;
  for (const Entry& entry : entries) {
    const Result& result = entry.run.result;
    const int closeness = (result.trace == trace ? 2 : 0) + (result.device == device ? 1 : 0);
    if (closeness > best) nearest.clear();
    best = std::max(best, closeness);
    if (closeness == best) nearest.push_back(&entry.run);
  }
  return nearest;
}

bool starts_like_baseline(std::string_view start) {
  return start.find("\"vkpool-report\"") != std::string_view::npos &&
         start.find("\"other_tags_at_most\"") != std::string_view::npos;
}

Baseline read_baseline(const std::string& path) {
  return read_json_file(path, [](const Json& json) {
    if (json.contains("events"))
      fail("this is a trace, not a baseline; check the order of the arguments");
    if (!json.is_object() || json.value("format", Json()) != "vkpool-report") {
      fail(R"(this is no baseline: it lacks "format":"vkpool-report")");
    }
    require_first_version(json);
    if (json.contains("shard")) fail("this is one shard of a report; join them with vkpool merge");
    Baseline baseline;
    std::set<decltype(key_of(json))> keys;
    for (const Json& entry : list_at(json, "results")) {
      try {
        if (!keys.insert(key_of(entry)).second)
          fail("an earlier one has the same trace, policy and device");
        baseline.entries.push_back({read_measurement(entry), entry});
      } catch (const InputError& error) {
        fail("result {}: {}", baseline.entries.size() + 1, error.what());
      }
    }
    if (json.contains("devices")) baseline.devices = list_at(json, "devices");
    for (const Json& device : baseline.devices) text_at(device, "id");
    if (has_value(json, "caveats")) baseline.caveats = list_at(json, "caveats");
    return baseline;
  });
}

Json baseline_entry(const Measurement& run) {
  Json result = to_repeatable_json(run.result);
  const Summary& summary = run.summary.value();
  Json& json = result["summary"] = {
      {"warmup", run.warmup.value()},
      {"fingerprint", summary.fingerprint},
      {"leaked_bytes", summary.leaked_bytes ? Json(*summary.leaked_bytes) : Json()}};
  json["contents"] = summary.contents;
  if (const auto& spots = summary.blind_spots) {
    json["caveat_kinds"] = spots->caveat_kinds;
    json["uncounted_resources"] = spots->uncounted_resources;
  }
  write_contributions(summary.tags.largest(kBaselineTags), "tags", json);
  write_contributions(summary.shapes.largest(kBaselineShapes), "shapes", json);
  return result;
}

Json widen_entry(const Json& old, Json fresh) {
  fresh = worse_of(old, std::move(fresh));
  if (has_value(old, "summary")) keep_higher_throughout(old["summary"], fresh["summary"]);
  fresh["widened_runs"] = count_or_null(old, "widened_runs").value_or(1) + 1;
  return fresh;
}

std::string format_baseline(std::vector<Json> entries, std::vector<Json> devices, Json caveats) {
  std::ranges::sort(entries, {}, key_of);
  std::ranges::sort(devices, {}, [](const Json& device) { return text_at(device, "id"); });
  std::string out;
  write_nested({{"format", "vkpool-report"},
                {"version", 1},
                {"results", entries},
                {"devices", devices},
                {"caveats", std::move(caveats)}},
               0, out);
  require_readable_size(out, "gate fewer traces against each baseline");
  return out + '\n';
}

std::string as_stored(const std::string& name) { return Json::parse(one_line(name)); }

}  // namespace vkpool
