#include "report/charts.h"

#include <algorithm>

#include "core/json_file.h"
#include "core/text.h"

namespace vkpool {
namespace {

Json landmark_json(const Landmark& landmark) {
  return {{"label", page_text(landmark.label)}, {"event", landmark.event}};
}

/// The budget, or else the one heap that a failed run used.
std::optional<Guide> limit_of(const Result& result) {
  if (result.budget_bytes) return Guide{"budget", *result.budget_bytes};
  const std::vector<HeapUse>& heaps = result.figures.heaps;
  const auto used =
      std::ranges::find(heaps, result.figures.peak_reserved_bytes, &HeapUse::peak_reserved_bytes);
  if (result.status() != Status::out_of_memory || used == heaps.end() ||
      used->peak_reserved_bytes == 0 || used->size == kUnlimited)
    return std::nullopt;
  return Guide{"heap", used->size};
}

/// The words that make `vkpool profile` repeat this replay.
std::string replay_words(const Result& result) {
  std::string words = result.placed ? " -p " + shell_word(result.policy) : "";
  if (result.device != "sim") words += " -d " + shell_word(result.device);
  if (result.budget_bytes && result.placed)
    words += fmt::format(" --budget {}", *result.budget_bytes);
  return printable(words);
}

Json replay_json(const PageView::Replay& replay) {
  const Result& result = replay.result;
  std::vector<Guide> guides = replay.guides;
  if (const auto limit = limit_of(result)) guides.push_back(*limit);
  Json json{{"name", page_text(result.policy)},
            {"option", result.placed ? printable("-p " + shell_word(result.policy)) : ""},
            {"words", replay_words(result)},
            {"isPlaced", result.placed},
            {"peakEvent", or_null(replay.peak_event)},
            {"failure", nullptr},
            {"guides", Json::array()},
            {"landmarks", Json::array()},
            {"pack", replay.pack}};
  if (result.failure)
    json["failure"] = {{"event", result.failed_event},
                       {"message", printable(result.failure->message)}};
  for (const Guide& guide : guides)
    json["guides"].push_back({{"label", guide.label}, {"bytes", guide.bytes}});
  for (const Landmark& landmark : replay.landmarks)
    json["landmarks"].push_back(landmark_json(landmark));
  return json;
}

size_t most_notable(const std::vector<PageView::Replay>& replays) {
  const auto notable = std::ranges::find_if(replays, [](const PageView::Replay& replay) {
    return replay.result.failure || !replay.landmarks.empty();
  });
  if (notable != replays.end()) return notable - replays.begin();
  return replays.size() > 1 && !replays.front().result.placed ? 1 : 0;
}

}  // namespace

Chart explorer_chart(const std::string& name, const PageView& view, const Opening& opening) {
  const size_t policy = opening.policy.value_or(most_notable(view.replays()));
  Json json{{"name", page_text(name)},
            {"command", printable(view.command())},
            {"policy", policy},
            {"versus", opening.versus.value_or(policy == 0 ? 1 : 0)},
            {"isPlan", opening.is_plan},
            {"landmarks", Json::array()},
            {"refusal", view.refusal() ? landmark_json(*view.refusal()) : Json()},
            {"replays", Json::array()},
            {"pack", view.trace_pack()}};
  for (const Landmark& landmark : view.landmarks())
    json["landmarks"].push_back(landmark_json(landmark));
  for (const PageView::Replay& replay : view.replays())
    json["replays"].push_back(replay_json(replay));
  return {"explorer", dump_json(json, -1)};
}

Scatter scatter_of(const TraceRun& run) {
  Scatter scatter{.floor_bytes = static_cast<double>(run.floor_bytes())};
  for (const Standing& standing : rank_results(run.results)) {
    const Result& result = run.results[standing.policy];
    if (!standing.rank) continue;
    scatter.points.push_back({result.policy, result.policy,
                              static_cast<double>(result.figures.peak_reserved_bytes),
                              result.figures.reuse_rate(), standing.unbeaten});
    scatter.points.back().is_yours = !result.placed;
  }
  return scatter;
}

Scatter scatter_of(const Comparison& comparison) {
  Scatter scatter{.floor_bytes = comparison.peak_live_bytes,
                  .wanted_reuse = comparison.typed_reuse.value_or(Ratio{}).value()};
  if (comparison.traces > 1) {
    scatter.bytes_title = "mean footprint";
    scatter.reuse_title = "mean reuse";
  }
  const auto add = [&](const PolicySummary& policy, bool is_unbeaten) {
    scatter.points.push_back({policy.policy, policy.policy, policy.footprint_bytes,
                              policy.reuse_rate, is_unbeaten, &policy == comparison.recommended()});
  };
  for (const Standing& standing : comparison.standings) {
    if (standing.rank) add(comparison.policies[standing.policy], standing.unbeaten);
  }
  if (const auto& yours = comparison.yours; yours && yours->unfinished.empty()) {
    add(*yours, std::ranges::none_of(scatter.points, [&](const Scatter::Point& other) {
      return other.bytes <= yours->footprint_bytes && other.reuse >= yours->reuse_rate &&
             (other.bytes < yours->footprint_bytes || other.reuse > yours->reuse_rate);
    }));
    scatter.points.back().is_yours = true;
  }
  return scatter;
}

Chart scatter_chart(const Scatter& scatter) {
  Json json{{"floor", scatter.floor_bytes},      {"wantedReuse", scatter.wanted_reuse},
            {"bytesTitle", scatter.bytes_title}, {"reuseTitle", scatter.reuse_title},
            {"isCloseUp", scatter.is_close_up},  {"points", Json::array()}};
  for (const Scatter::Point& point : scatter.points) {
    json["points"].push_back(
        {{"name", page_text(point.policy)},
         {"option", point.is_yours ? "" : printable("-p " + shell_word(point.policy))},
         {"label", shorten(page_text(point.label), 28)},
         {"bytes", point.bytes},
         {"reuse", point.reuse},
         {"isUnbeaten", point.is_unbeaten},
         {"isRecommended", point.is_recommended}});
  }
  return {"scatter", dump_json(json, -1)};
}

std::string subject_of(const RunReport& report) {
  return report.traces.size() == 1 ? report.traces.front().name
                                   : format_counted(report.traces.size(), "trace");
}

}  // namespace vkpool
