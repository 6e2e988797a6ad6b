#include "report/page.h"

#include <fmt/core.h>

#include "core/text.h"
#include "report/json.h"

namespace vkpool {
namespace {

constexpr std::string_view kStyle{
#include <page_style.inc>
};
constexpr std::string_view kLibrary{
#include <page_library.inc>
};
constexpr std::string_view kScript{
#include <page_script.inc>
};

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
  using Held = BlockChart::Block;
  return {{"height", map.height},
          {"blocks",
           {{"number", column(map.blocks, &Held::number)},
            {"from", column(map.blocks, &Held::acquired)},
            {"to", column(map.blocks, &Held::released)},
            {"base", column(map.blocks, &Held::base)},
            {"size", column(map.blocks, &Held::size)}}},
          {"block", column(map.placements, &BlockChart::Placed::block)},
          {"offset", column(map.placements, &BlockChart::Placed::offset)},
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
          {"scatter", {{"floor", run.peak_live_bytes}, {"points", points}}}};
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
                        const Document& document, const Json& charts) {
  // No '<' is left, so no text can close the element that holds the data.
  const std::string data = replace_all(dump_json(charts, -1), "<", "\\u003c");
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>vkpool {0}: {1}</title>
<style>{2}</style>
</head>
<body>
<header><h1><b>vkpool</b> {0}</h1><nav></nav></header>
<main>
{3}</main>
<footer>Made by vkpool {4}. MB is 2<sup>20</sup> bytes, and time is counted in events. Line charts by dygraphs (MIT licence).</footer>
<script type="application/json" id="data">{5}</script>
<script>{6}</script>
<script>{7}</script>
</body>
</html>
)",
                     command, escape_html(subject), kStyle, render_html(document), VKPOOL_VERSION,
                     data, kLibrary, kScript);
}

}  // namespace vkpool
