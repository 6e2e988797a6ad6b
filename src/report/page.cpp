#include "report/page.h"

#include <fmt/core.h>

#include "core/text.h"
#include "results/result_json.h"

namespace vkpool {
namespace {

/// One member of each item. Columns take less room than rows of named fields.
template <typename Items, typename Member>
Json column(const Items& items, Member member) {
  Json values = Json::array();
  for (const auto& item : items) values.push_back(std::invoke(member, item));
  return values;
}

template <size_t N>
Json series_json(const std::vector<Sample<N>>& samples) {
  Json values = Json::array();
  for (size_t part = 0; part < N; ++part) {
    values.push_back(column(samples, [&](const Sample<N>& sample) { return sample.values[part]; }));
  }
  return {{"events", column(samples, &Sample<N>::event)}, {"values", values}};
}

Json map_json(const BlockChart& map) {
  using Held = BlockChart::DrawnBlock;
  using Piece = BlockChart::Piece;
  return {{"height", map.height},
          {"blocks",
           {{"number", column(map.blocks, &Held::number)},
            {"from", column(map.blocks, &Held::acquired)},
            {"to", column(map.blocks, &Held::released)},
            {"base", column(map.blocks, &Held::base)},
            {"size", column(map.blocks, &Held::size)}}},
          {"pieces",
           {{"request", column(map.pieces, &Piece::request)},
            {"block", column(map.pieces, &Piece::block)},
            {"offset", column(map.pieces, &Piece::offset)},
            {"size", column(map.pieces, &Piece::size)}}},
          {"shade",
           {{"rows", map.shade_rows}, {"reserved", map.reserved_shade}, {"live", map.live_shade}}}};
}

Json point_json(const std::string& policy, const Standing& standing, double reuse, double bytes) {
  return {{"name", printable(policy)},
          {"policy", standing.policy},
          {"reuse", reuse},
          {"bytes", bytes},
          {"unbeaten", standing.unbeaten}};
}

Json trace_json(const TraceRun& run, const RunCharts& charts) {
  using Drawn = TraceCharts::Drawn;
  const TraceCharts& trace = charts.trace;
  Json policies = Json::array();
  Json points = Json::array();
  for (size_t policy = 0; policy < run.results.size(); ++policy) {
    const Result& result = run.results[policy];
    policies.push_back({{"name", printable(result.policy)},
                        {"failedAt", result.failure ? Json(result.failed_event) : Json()},
                        {"reserved", series_json(charts.policies[policy].reserved)},
                        {"map", map_json(charts.policies[policy].map)}});
  }
  for (const Standing& standing : rank_results(run.results)) {
    const Result& result = run.results[standing.policy];
    if (!standing.rank) continue;
    points.push_back(point_json(result.policy, standing, result.figures.reuse_rate(),
                                static_cast<double>(result.figures.peak_reserved_bytes)));
  }
  return {{"events", trace.events},
          {"eventsPerSample", trace.events_per_sample},
          {"live", series_json(trace.live)},
          {"liveByTag", series_json(trace.live_by_tag)},
          {"leadingTags", trace.leading_tags},
          {"texts", trace.texts},
          {"phases",
           {{"events", column(trace.phases, &TraceCharts::Mark::event)},
            {"names", column(trace.phases, &TraceCharts::Mark::name)},
            {"thinned", trace.phases_thinned}}},
          {"requestCount", trace.request_count},
          {"requests",
           {{"from", column(trace.requests, &Drawn::born)},
            {"to", column(trace.requests, &Drawn::ended)},
            {"bytes", column(trace.requests, &Drawn::bytes)},
            {"id", column(trace.requests, &Drawn::id)},
            {"tag", column(trace.requests, &Drawn::tag)},
            {"shape", column(trace.requests, &Drawn::shape)}}},
          {"policies", policies},
          {"scatter", {{"floor", run.floor_bytes()}, {"points", points}}}};
}

Json page_data(const RunReport& report, const Comparison* comparison) {
  Json data{{"traces", Json::array()}};
  for (const TraceRun& run : report.traces) {
    data["traces"].push_back(run.page ? trace_json(run, *run.page) : Json());
  }
  if (comparison == nullptr) return data;
  Json points = Json::array();
  for (const Standing& standing : comparison->standings) {
    const PolicySummary& policy = comparison->policies[standing.policy];
    if (!standing.rank) continue;
    points.push_back(
        point_json(policy.policy, standing, policy.reuse_rate, policy.footprint_bytes));
  }
  data["recommended"] = or_null(comparison->choice.best);
  if (comparison->typed_reuse) data["wantedReuse"] = comparison->typed_reuse->value();
  data["scatter"] = {{"floor", comparison->peak_live_bytes}, {"points", points}};
  return data;
}

}  // namespace

std::string render_page(std::string_view command, const Document& document, const RunReport& report,
                        const Comparison* comparison) {
  const std::string subject = report.traces.size() == 1
                                  ? report.traces.front().name
                                  : format_counted(report.traces.size(), "trace");
  return render_page(command, subject, document, page_data(report, comparison));
}

std::string render_page(std::string_view command, const std::string& subject,
                        const Document& document, const RunReport& report) {
  return render_page(command, subject, document, page_data(report, nullptr));
}

}  // namespace vkpool
