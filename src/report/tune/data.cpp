#include <algorithm>

#include "core/text.h"
#include "policy/registry.h"
#include "report/tune_report.h"
#include "results/result_json.h"
#include "verdict/tune_advice.h"

namespace vkpool {
namespace {

Json score_json(const std::string& policy, const TuneScore& score) {
  const auto figure = [&](double value) { return score.finished ? Json(value) : Json(); };
  const Cost& cost = score.candidate.cost;
  return {{"policy", policy},
          {"finished", score.finished},
          {"meets_limits", score.meets_goal()},
          {"geomean_footprint_mb", figure(score.footprint_bytes / kMB)},
          {"geomean_overhead", figure(score.overhead)},
          {"geomean_reuse_rate", figure(score.reuse_rate)},
          {"largest_footprint_mb", figure(to_mb(score.largest_footprint))},
          {"worst_reuse_rate", figure(score.worst_reuse_rate)},
          {"allocations", score.finished ? Json(cost.allocations) : Json()},
          {"bind_rate", figure(cost.bind_rate())},
          {"churning_traces", score.finished ? Json(cost.churning) : Json()}};
}

Json winner_json(const RunReport& report, const Tuning& tuning, const std::string& policy) {
  const TuneScore& start = tuning.scores[0];
  const TuneScore& score = tuning.scores[*tuning.winner];
  Json json = score_json(policy, score);
  json["saving"] =
      start.finished ? Json(1 - score.footprint_bytes / start.footprint_bytes) : Json();
  json["bad_neighbour"] =
      tuning.bad_neighbour ? Json(tuning.space.policies()[*tuning.bad_neighbour]) : Json();
  if (const auto variable = winning_environment(report, tuning))
    json["environment"] = {{"name", variable->name},
                           {"newer_name", variable->newer_name},
                           {"value", or_null(variable->value)}};
  return json;
}

Json left_out_json(const TraceRun& trace, const Tuning::LeftOut& left_out) {
  const auto brief = [&](size_t policy) -> Json {
    const Result& result = trace.results[policy];
    return {{"policy", result.policy},
            {"status", to_string(result.status())},
            {"footprint_mb", to_mb(result.figures.peak_reserved_bytes)},
            {"reuse_rate", result.figures.reuse_rate()}};
  };
  return {{"trace", trace.name},
          {"meets_limits", left_out.meets_goal},
          {"chosen", brief(left_out.chosen)},
          {"start", brief(0)},
          {"best", brief(left_out.best)}};
}

}  // namespace

std::string tune_json(const RunReport& report, const Tuning& tuning) {
  const std::vector<std::string> policies = tuning.space.policies();
  const Goal& goal = tuning.goal;
  Json json = to_json(report);
  Json& tune = json["tune"] = {
      {"objective", goal.maximises_reuse() ? "reuse_rate" : "footprint"},
      {"min_reuse_rate", goal.maximises_reuse() ? Json() : Json(goal.least_reuse().value())},
      {"max_footprint_bytes", or_null(goal.max_footprint)},
      {"tried", tuning.space.settings.size()},
      {"combinations", tuning.space.combinations()},
      {"start", tuning.scores.empty() ? Json() : score_json(policies[0], tuning.scores[0])},
      {"winner", tuning.winner ? winner_json(report, tuning, policies[*tuning.winner]) : Json()},
      {"curve", Json::array()},
      {"settings", Json::array()},
      {"left_out", Json::array()},
      {"left_out_saving", or_null(tuning.left_out_saving)}};
  for (const size_t policy : tuning.curve)
    tune["curve"].push_back(score_json(policies[policy], tuning.scores[policy]));
  for (size_t policy = 1; policy < tuning.scores.size(); ++policy)
    tune["settings"].push_back(score_json(policies[policy], tuning.scores[policy]));
  for (const Tuning::LeftOut& each : tuning.left_out)
    tune["left_out"].push_back(left_out_json(report.traces[each.trace], each));
  for (const Space::Axis& axis : tuning.space.axes) tune["varied"][axis.option] = axis.values;
  std::vector<std::string> sentences;
  for (const Finding& item : tune_advice(report, tuning)) sentences.push_back(item.text);
  json["recommendation"] = {{"policy", or_null(tuning.recommended())},
                            {"text", join(sentences, " ")}};
  json["errors"] = report.errors;
  return dump_json(json);
}

}  // namespace vkpool
