#include <array>

#include "core/text.h"
#include "report/caveats.h"
#include "report/cells.h"
#include "report/run_report.h"
#include "results/result_json.h"
#include "verdict/recommendation.h"
#include "verdict/torch_advice.h"

namespace vkpool {
namespace {

/// Paths into a result's JSON. Scripts may read by position, so new ones go at the end.
constexpr auto kCsvColumns = std::to_array<const char*>({
    "trace",
    "policy",
    "device",
    "status",
    "requests",
    "allocations",
    "reuses",
    "reuse_rate",
    "steady_reuse_rate",
    "footprint_mb",
    "overhead",
    "available",
    "requested_bytes",
    "allocated_bytes",
    "peak_live_bytes",
    "final_live_bytes",
    "final_live_requests",
    "peak_reserved_bytes",
    "final_reserved_bytes",
    "peak_device_allocations",
    "at_peak/live_bytes",
    "at_peak/padding_bytes",
    "at_peak/stranded_bytes",
    "at_peak/idle_bytes",
    "empty_requests",
    "checked",
    "verified",
    "fp16",
    "cut_short",
    "handle_cache/hits",
    "validation/count",
    "failed_event",
    "message",
    "estimate",
    "headroom_bytes",
    "spilled_bytes",
    "fits",
    "trace_requests",
    "caveats",
    "binds",
    "bind_rate",
    "steady_bind_rate",
});

std::string csv_cell(const Json& result, const char* path) {
  const Json::json_pointer pointer(std::string("/") + path);
  return result.contains(pointer) ? csv_text(result[pointer]) : "";
}

Json summary_json(const PolicySummary& policy, const Standing& standing) {
  const Cost& cost = policy.candidate.cost;
  const auto figure = [&](double value) {
    return policy.unfinished.empty() ? Json(value) : Json();
  };
  return {{"policy", policy.policy},
          {"rank", or_null(standing.rank)},
          {"unbeaten", standing.unbeaten},
          {"geomean_footprint_mb", figure(policy.footprint_bytes / kMB)},
          {"geomean_overhead", figure(policy.overhead)},
          {"geomean_reuse_rate", figure(policy.reuse_rate)},
          {"worst_overhead", figure(policy.worst_overhead)},
          {"worst_reuse_rate", figure(policy.worst_reuse_rate)},
          {"unfinished_traces", policy.unfinished},
          {"allocations", policy.unfinished.empty() ? Json(cost.allocations) : Json()},
          {"binds", policy.unfinished.empty() ? Json(cost.binds) : Json()},
          {"bind_rate", figure(cost.bind_rate())},
          {"churning_traces", policy.unfinished.empty() ? Json(cost.churning) : Json()},
          {"worst_trace", policy.unfinished.empty() ? Json(policy.worst_trace) : Json()}};
}

Json recommendation_json(const RunReport& report, const Comparison& comparison) {
  const PolicySummary* chosen = comparison.recommended();
  Json json{{"policy", nullptr},
            {"min_reuse_rate", comparison.wanted_reuse().value()},
            {"reaches_min_reuse_rate", chosen != nullptr && comparison.reaches_reuse(*chosen)},
            {"text", join(recommendation(report, comparison), " ")},
            {"footprint_mb", nullptr},
            {"allocations", nullptr},
            {"worst_trace", nullptr},
            {"runner_up", nullptr},
            {"saving_mb", nullptr},
            {"binds", nullptr},
            {"needs_sparse_binding", false},
            {"without_sparse_binding", nullptr}};
  if (const auto torch = torch_advice(report, comparison)) {
    const bool helps = torch->names_a_setting();
    json["pytorch"] = {{"policy", helps ? Json(torch->best.policy) : Json()},
                       {"alloc_conf", helps ? Json(torch->best.conf) : Json()},
                       {"saving_bytes", torch->kind == TorchAdvice::Kind::set
                                            ? Json(torch->current_bytes - torch->best_bytes)
                                            : Json()},
                       {"text", describe_advice(*torch)}};
  }
  if (chosen == nullptr) return json;
  json.update({{"policy", chosen->policy},
               {"footprint_mb", chosen->footprint_bytes / kMB},
               {"allocations", chosen->candidate.cost.allocations},
               {"worst_trace", chosen->worst_trace}});
  const PolicySummary* plain = comparison.recommended_without_sparse();
  json.update({{"binds", chosen->candidate.cost.binds},
               {"needs_sparse_binding", chosen->uses_sparse},
               {"without_sparse_binding", plain != nullptr ? Json(plain->policy) : Json()}});
  const Choice& choice = comparison.choice;
  if (const auto next = comparison.keeps_yours() ? choice.best : choice.runner_up)
    json["runner_up"] = comparison.policies[*next].policy;
  if (const auto& yours = comparison.yours; yours && yours->unfinished.empty())
    json["saving_mb"] =
        (yours->candidate.cost.total_footprint - chosen->candidate.comparable.total_footprint) /
        kMB;
  return json;
}

Json comparison_json(const RunReport& report, const Comparison& comparison) {
  Json json = to_json(report);
  size_t first = 0;
  for (const TraceRun& trace : report.traces) {
    for (const Standing& standing : rank_results(trace.results)) {
      Json& result = json["results"][first + standing.policy];
      result["rank"] = or_null(standing.rank);
      result["unbeaten"] = standing.unbeaten;
      result["churns"] = cost_of(trace.results[standing.policy]).churning > 0;
      result["trace_has_shapes"] = trace.has_shapes;
      if (const Result* plan = trace.offline_plan();
          plan != nullptr && !trace.results[standing.policy].failure)
        result["over_plan"] = fraction(trace.results[standing.policy].figures.peak_reserved_bytes,
                                       plan->figures.peak_reserved_bytes);
    }
    first += trace.results.size();
  }
  json["summary"] = Json::array();
  for (const Standing& standing : comparison.standings) {
    json["summary"].push_back(summary_json(comparison.policies[standing.policy], standing));
  }
  if (comparison.yours) json["summary"].push_back(summary_json(*comparison.yours, {}));
  json["recommendation"] = recommendation_json(report, comparison);
  json["errors"] = report.errors;
  return json;
}

}  // namespace

std::string run_json(const RunReport& report) { return dump_json(to_json(report)); }

std::string compare_json(const std::vector<RunReport>& reports,
                         const std::vector<Comparison>& comparisons) {
  Json json = comparison_json(reports.front(), comparisons.front());
  std::vector<const Result*> results;
  for (const RunReport& report : reports) {
    for (const TraceRun& trace : report.traces) {
      for (const Result& result : trace.results) results.push_back(&result);
    }
  }
  json["caveats"] = caveats_json(gather_caveats(results));
  for (size_t device = 0; device < reports.size() && reports.size() > 1; ++device) {
    const Json own = comparison_json(reports[device], comparisons[device]);
    json["by_device"].push_back({{"device", reports[device].device.id},
                                 {"summary", own["summary"]},
                                 {"recommendation", own["recommendation"]}});
    if (device == 0) continue;
    for (const char* list : {"results", "devices"})
      json[list].insert(json[list].end(), own[list].begin(), own[list].end());
  }
  return dump_json(json);
}

std::string run_csv(const RunReport& report) {
  std::vector<std::string> cells;
  cells.reserve(kCsvColumns.size());
  for (const char* path : kCsvColumns) cells.push_back(replace_all(path, "/", "_"));
  std::string out = csv_row(cells);
  for (const TraceRun& trace : report.traces) {
    for (const Result& result : trace.results) {
      Json json = to_json(result);
      json["caveats"] = caveats_text(gather_caveats(std::vector{&result}));
      cells.clear();
      for (const char* path : kCsvColumns) cells.push_back(csv_cell(json, path));
      out += csv_row(cells);
    }
  }
  return out;
}

}  // namespace vkpool
