#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "core/units.h"
#include "report/caveats.h"
#include "report/charts.h"
#include "report/profile/sections.h"
#include "report/result_cells.h"
#include "verdict/wording.h"

namespace vkpool {
namespace {

/// Counts the lines in a terminal of the usual width, which wraps long lines.
size_t screen_lines(const Document& document) {
  constexpr size_t kScreenColumns = 100;
  const std::string text = render_text(document, /*colour=*/false);
  auto lines = static_cast<size_t>(std::ranges::count(text, '\n'));
  for (const std::string_view line : split(text, "\n"))
    lines += (std::max<size_t>(display_width(line), 1) - 1) / kScreenColumns;
  return lines;
}

}  // namespace

void Sections::add_table(std::string title, Table table, size_t all_rows) {
  if (all_rows > table.rows.size()) {
    title += fmt::format(" ({} of {})", format_count(table.rows.size()), format_count(all_rows));
  }
  document_.emplace_back(Heading{std::move(title), 2});
  document_.emplace_back(std::move(table));
}

std::string Sections::describe_event(uint32_t event) const {
  if (index_.phase_count() < 2) return fmt::format("event {}", event);
  return fmt::format("event {}, in {}", event, quote(index_.phase_name(index_.phase_at(event))));
}

List Sections::verdict_list(bool brief) const {
  List caveats;
  add_caveats(profile_caveats(report_), /*name_traces=*/false, caveats);
  List list = list_of(verdict_to_show(report_, brief));
  list.items.insert(list.items.end(), caveats.items.begin(), caveats.items.end());
  return list;
}

void Sections::add_verdict() {
  append(document_, {Heading{"Verdict", 2}, verdict_list(false)});
  if (medium_ == Medium::page) add_troubles();
  append(document_, suggestion_sections(SIZE_MAX, /*brief=*/false));
}

void Sections::add_troubles() {
  for (const PolicyProfile& policy : report_.policies) {
    if (policy.result.failure) add_failure(policy, *policy.result.failure);
  }
  if (const Pile& leaked = report_.trace.leaks.leaked; leaked.count > 0) {
    const Json slope{{"slope", format_size(leaked.bytes_per_repetition()) + " per repetition"}};
    append(document_, {Heading{"The leak over time", 2}, Chart{"leak", dump_json(slope, -1)},
                       Link{"Explore what leaks",
                            {{"search", "is:leak"},
                             {"at", std::to_string(index_.born(leaked.requests.back()))}}}});
  }
}

void Sections::add_refusal() {
  if (const std::vector<Finding> findings = refusal_findings(report_); !findings.empty())
    append(document_, {Heading{"The refused request", 2}, list_of(findings)});
}

/// The first suggestion is always shown. More of them, and then the tags at the peak, get the lines
/// that the rest leaves.
Document Sections::build_one_screen() && {
  constexpr size_t kScreenLines = 24;
  constexpr size_t kMostTags = 5;
  constexpr size_t kMostSuggestions = 3;
  constexpr size_t kTableFrame = 3;
  const TraceRun& run = report_.run.traces.front();
  if (!run.results.empty() && report_.trace.peak) {
    document_.emplace_back(figures_table(run.results));
    if (!report_.run.device.ideal || run.results.front().budget_bytes)
      document_.emplace_back(Paragraph{describe_setting(report_.run), Tone::faint});
  }
  Document ending;
  size_t used = SIZE_MAX;
  for (size_t most = kMostSuggestions; most > 0 && used > kScreenLines + kTableFrame; --most) {
    ending = {Heading{"Verdict", 2}, verdict_list(true)};
    append(ending, suggestion_sections(most, /*brief=*/true));
    ending.emplace_back(
        Paragraph{"--full shows every table, and -o profile.html the charts.", Tone::faint});
    used = screen_lines(document_) + screen_lines(ending) + 1 + kTableFrame;
  }
  if (const auto& peak = report_.trace.peak; peak && used + 2 <= kScreenLines) {
    rows_ = std::min(kMostTags, kScreenLines - used);
    add_holders(*peak);
  }
  append(document_, ending);
  return std::move(document_);
}

Tiles Sections::tiles() const {
  const TraceProfile& trace = report_.trace;
  Tiles tiles{{{"Live peak", format_size(index_.peak_bytes()),
                "at event " + std::to_string(index_.peak_event().value_or(0))},
               {"Requests", format_count(trace.requested.count),
                fmt::format("of {}, in {}",
                            format_counted(trace.shapes.size(),
                                           index_.trace().has_shapes() ? "shape" : "size"),
                            format_counted(trace.phases.size(), "phase"))},
               {"Live at the end", format_size(trace.survivors.total.bytes),
                format_counted(trace.survivors.total.count, "request")}}};
  for (const PolicyProfile& policy : report_.policies) {
    const Figures& figures = policy.result.figures;
    tiles.tiles.push_back(
        policy.result.failure
            ? Tiles::Tile{policy.result.policy, "did not finish",
                          std::string(to_string(policy.result.status()))}
            : Tiles::Tile{
                  policy.result.policy, format_size(figures.peak_reserved_bytes),
                  fmt::format("{} the live peak, {}", format_overhead(figures.overhead()),
                              describe_rates(figures.reuse_rate(), policy.result.bind_rate()))});
  }
  return tiles;
}

void Sections::add_overview() {
  const TraceRun& run = report_.run.traces.front();
  if (!run.results.empty()) {
    Table figures = figures_table(run.results);
    add_split_bars(run.results, figures);
    add_table("Policies", std::move(figures));
    document_.emplace_back(Paragraph{describe_setting(report_.run), Tone::faint});
    if (!run.results.front().checked || run.results.front().estimate)
      document_.emplace_back(list_of(result_findings(run.results)));
    if (heaps_are_worth_showing(run.results)) add_table("Heaps", heap_table(run.results));
  }
  if (medium_ == Medium::page) {
    if (const Scatter scatter = scatter_of(run); scatter.points.size() > 3)
      append(document_, {Heading{"Footprint against reuse", 2}, scatter_chart(scatter)});
    append(document_, {Heading{"Explore"}, explorer_chart(run.name, *run.page)});
    return;
  }

  const RunCharts& sparklines = run.sparklines.value();
  const uint32_t events = sparklines.trace.events;
  uint64_t full = run.peak_live_bytes;
  for (const Result& result : run.results)
    full = std::max(full, result.figures.peak_reserved_bytes);
  Table table{
      {{"", Align::left}, {fmt::format("events 0 to {}", events - 1), Align::left}, {"peak MB"}}};
  table.rows.push_back({"live", sparkline_cell(sparklines.trace.live, events, events, full),
                        mb_cell(run.peak_live_bytes)});
  for (size_t policy = 0; policy < run.results.size(); ++policy) {
    const Result& result = run.results[policy];
    table.rows.push_back({result.policy,
                          sparkline_cell(sparklines.policies[policy].reserved, events,
                                         result.failure ? result.failed_event + 1 : events, full),
                          mb_cell(result.figures.peak_reserved_bytes)});
  }
  add_table("Memory over time", std::move(table));
}

Document Sections::build() && {
  const TraceProfile& trace = report_.trace;
  document_.emplace_back(Heading{describe_run(report_.run.traces.front())});
  if (medium_ != Medium::terminal || !report_.full) add_refusal();
  if (medium_ == Medium::terminal && !report_.full) return std::move(*this).build_one_screen();
  document_.emplace_back(tiles());
  if (medium_ != Medium::terminal) add_verdict();
  if (trace.peak) {
    add_overview();
    add_moment(*trace.peak, "Live at the peak");
    if (trace.chosen) add_moment(*trace.chosen, "Live at the chosen moment");
    add_histograms();
    add_stages();
    add_phases();
    add_survivors();
    for (const PolicyProfile& policy : report_.policies) add_policy(policy);
  }
  if (medium_ == Medium::terminal) {
    add_refusal();
    add_verdict();
  }
  return std::move(document_);
}

Document profile_document(const ProfileReport& report, Medium medium) {
  return Sections(report, medium).build();
}

}  // namespace vkpool
