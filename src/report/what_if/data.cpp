#include <fmt/format.h>

#include <array>

#include "report/caveats.h"
#include "report/cells.h"
#include "report/what_if_report.h"
#include "results/result_json.h"

namespace vkpool {
namespace {

/// It is negative if the change costs memory.
Json saving_json(uint64_t before, uint64_t after) {
  if (after <= before) return before - after;
  return -static_cast<int64_t>(std::min<uint64_t>(after - before, INT64_MAX));
}

Json footprint_saving_json(const ResultPair& pair) {
  if (pair.before.failure || pair.after.failure) return nullptr;
  return saving_json(pair.before.figures.peak_reserved_bytes,
                     pair.after.figures.peak_reserved_bytes);
}

Json effect_json(const Effect& effect) {
  Json notes = Json::array();
  for (const Effect::Note& note : effect.notes)
    notes.push_back({{"kind", note.kind}, {"text", note.text}, {"warning", note.warns}});
  return {{"option", option_of(effect.change.kind).name},
          {"value", effect.change.value},
          {"matched_requests", effect.matched.count},
          {"matched_bytes", effect.matched.bytes},
          {"changed_requests", effect.changed},
          {"to_device_bytes", or_null(effect.to_device_bytes)},
          {"to_host_bytes", or_null(effect.to_host_bytes)},
          {"moved_bytes", or_null(effect.moved_bytes)},
          {"notes", notes}};
}

Json version_json(const Version& version, uint64_t rows) {
  const Trace& trace = *version.trace;
  const auto ranked = [&](const char* key, const Ranking& ranking, auto name_of) {
    Json list = Json::array();
    for (size_t row = 0; row < ranking.size() && row < rows; ++row) {
      list.push_back({{key, name_of(ranking[row].key)},
                      {"bytes", ranking[row].bytes},
                      {"count", ranking[row].count}});
    }
    return list;
  };
  const auto event = version.index.peak_event();
  return {
      {"trace", trace.name},
      {"requests", trace.requests.size()},
      {"peak_live_bytes", version.index.peak_bytes()},
      {"peak_event", or_null(event)},
      {"peak_phase",
       event ? Json(version.index.phase_name(version.index.phase_at(*event))) : Json()},
      {"peak_by_tag",
       ranked("tag", version.peak.by_tag, [&](uint32_t tag) { return trace.labels[tag]; })},
      {"peak_by_role", ranked("role", version.peak.by_role,
                              [&](uint32_t role) { return name_or_unknown(trace.labels[role]); })},
      {"peak_by_line", ranked("line", version.peak.by_line, [&](uint32_t request) {
         return name_or_unknown(trace.line_of(request));
       })}};
}

Json refusal_json(const RefusalOutlook& refusal) {
  return {{"size", refusal.size},
          {"live_bytes_before", refusal.live_before},
          {"live_bytes_after", refusal.live_after},
          {"limit_bytes", or_null(refusal.limit_bytes)},
          {"newly_served_by", refusal.newly_served_by},
          {"already_served_by", refusal.already_served_by}};
}

}  // namespace

std::string what_if_json(const WhatIfReport& report) {
  const uint64_t rows = report.top.value_or(1000);
  Json json{{"format", "vkpool-what-if"},
            {"version", 1},
            {"trace", report.before.trace->name},
            {"saving_bytes",
             saving_json(report.before.index.peak_bytes(), report.after.index.peak_bytes())},
            {"before", version_json(report.before, rows)},
            {"after", version_json(report.after, rows)}};
  for (const char* list : {"changes", "results", "repacks", "findings", "devices"})
    json[list] = Json::array();
  for (const Effect& effect : report.effects) json["changes"].push_back(effect_json(effect));
  for (const ResultPair& pair : report.pairs()) {
    json["results"].push_back({{"policy", pair.after.policy},
                               {"device", pair.after.device},
                               {"saving_bytes", footprint_saving_json(pair)},
                               {"before", to_json(pair.before)},
                               {"after", to_json(pair.after)}});
  }
  for (const HeldAtRepack& held : report.repacks) {
    json["repacks"].push_back({{"phase", held.phase},
                               {"policy", held.policy},
                               {"device", held.device},
                               {"reserved_bytes_before", held.before_bytes},
                               {"reserved_bytes_after", held.after_bytes}});
  }
  json["failed_request"] = report.refusal ? refusal_json(*report.refusal) : Json();
  for (const Finding& finding : verdict(report))
    json["findings"].push_back({{"kind", finding.kind}, {"text", finding.text}});
  json["caveats"] = caveats_json(what_if_caveats(report));
  for (const RunReport& run : report.runs) json["devices"].push_back(to_json(run.device));
  return dump_json(json);
}

std::string what_if_csv(const WhatIfReport& report) {
  constexpr auto kFigures =
      std::to_array<const char*>({"status", "fits", "peak_reserved_bytes", "footprint_mb",
                                  "reuse_rate", "steady_reuse_rate", "allocations"});
  std::vector<std::string> cells{
      "trace", "changes", "policy", "device", "peak_live_bytes_before", "peak_live_bytes_after"};
  for (const char* figure : kFigures)
    cells.insert(cells.end(), {fmt::format("{}_before", figure), fmt::format("{}_after", figure)});
  cells.insert(cells.end(), {"warnings", "caveats", "bind_rate_before", "bind_rate_after"});
  std::string out = csv_row(cells);

  std::vector<std::string> warnings;
  for (const Effect& effect : report.effects) {
    for (const Effect::Note& note : effect.notes) {
      if (note.warns) warnings.push_back(note.kind + ": " + note.text);
    }
  }
  for (const ResultPair& pair : report.pairs()) {
    // A cell that starts with a dash would be escaped for spreadsheets.
    cells = {report.before.trace->name,
             "what-if " + report.changes(),
             pair.after.policy,
             pair.after.device,
             std::to_string(report.before.index.peak_bytes()),
             std::to_string(report.after.index.peak_bytes())};
    const std::array sides{to_json(pair.before), to_json(pair.after)};
    for (const char* figure : kFigures) {
      for (const Json& side : sides) cells.push_back(csv_text(side[figure]));
    }
    cells.insert(cells.end(), {join(warnings, " "), caveats_text(what_if_caveats(report))});
    for (const Json& side : sides) cells.push_back(csv_text(side["bind_rate"]));
    out += csv_row(cells);
  }
  return out;
}

}  // namespace vkpool
