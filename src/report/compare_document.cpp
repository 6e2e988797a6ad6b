#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "report/caveats.h"
#include "report/charts.h"
#include "report/fit_document.h"
#include "report/result_cells.h"
#include "report/run_report.h"
#include "verdict/recommendation.h"
#include "verdict/wording.h"

namespace vkpool {
namespace {

constexpr const char* kUnbeatenNote = "★ No other policy beats it on both footprint and reuse.";

Cell rank_cell(const Standing& standing, size_t policies, bool is_plan) {
  if (is_plan) {
    Cell cell("plan", Tone::faint);
    cell.value = 0;
    return cell;
  }
  Cell cell(standing.rank ? fmt::format("{}{}", *standing.rank, standing.unbeaten ? " ★" : "")
                          : "–");
  cell.value = standing.rank.value_or(policies + 1);
  return cell;
}

Table ranking_table(const TraceRun& trace) {
  const std::vector<Standing> standings = rank_results(trace.results);
  std::vector<Result> ranked;
  uint64_t full = trace.floor_bytes();
  for (const Standing& standing : standings) {
    full = std::max(
        full, ranked.emplace_back(trace.results[standing.policy]).figures.peak_reserved_bytes);
  }
  Table table = figures_table(ranked);
  add_split_bars(ranked, table);
  table.columns.insert(table.columns.begin(), {"rank", Align::left});
  for (size_t row = 0; row < standings.size(); ++row) {
    table.rows[row].insert(table.rows[row].begin(), rank_cell(standings[row], standings.size(),
                                                              ranked[row].plan.has_value()));
  }
  if (trace.requests == 0) return table;
  std::vector<Cell> floor{"",
                          Cell("floor: live bytes", Tone::faint),
                          mb_cell(trace.floor_bytes(), Tone::faint),
                          overhead_cell(1.0, Tone::faint),
                          split_bar({trace.floor_bytes()}, full),
                          ""};
  floor.insert(floor.begin() + 2, table.columns.size() - floor.size(), Cell(""));
  table.rows.insert(table.rows.begin(), std::move(floor));
  if (const Result* plan = trace.offline_plan()) {
    table.columns.insert(table.columns.end() - 2, {"over plan"});
    table.rows[0].insert(table.rows[0].end() - 2, "");
    for (size_t row = 0; row < ranked.size(); ++row) {
      const double ratio =
          fraction(ranked[row].figures.peak_reserved_bytes, plan->figures.peak_reserved_bytes);
      table.rows[row + 1].insert(
          table.rows[row + 1].end() - 2,
          overhead_cell(ranked[row].failure ? std::nullopt : std::optional(ratio)));
    }
  }
  return table;
}

bool is_shape_pool(const Result& result) {
  return replace_all(to_lower(trim(result.policy)), "_", "-").starts_with("shape-pool");
}

/// Sets the best policy beside the program's own allocator, or else beside the runner-up.
Opening opening_for(const TraceRun& trace, const Choice& choice) {
  if (trace.recorded() == nullptr) return {choice.best, choice.runner_up};
  return {choice.best, trace.results.size() - 1};
}

/// In this file, `on` is text such as " on sim:adreno-730" where a page has several devices.
void add_trace(const RunReport& report, size_t position, const Choice& choice,
               const std::string& on, Medium medium, Document& document) {
  const TraceRun& trace = report.traces[position];
  document.emplace_back(Heading{describe_run(trace, on)});
  document.emplace_back(ranking_table(trace));
  if (heaps_are_worth_showing(trace.results)) document.emplace_back(heap_table(trace.results));
  List notes = list_of(result_findings(trace.results));
  // With one trace, the recommendation already sets the best policy against the program's own.
  if (const Result* yours = trace.recorded();
      report.traces.size() > 1 && choice.best && yours != nullptr && !yours->failure &&
      supports_advice(trace) && !trace.results[*choice.best].failure)
    notes.items.push_back(
        {"On this trace, " + describe_saving(*yours, trace.results[*choice.best])});
  if (trace.requests == 0) {
    notes.items.push_back(
        {"This trace has no requests, so the means leave it out.", Tone::warning});
  } else if (!trace.has_shapes && std::ranges::any_of(trace.results, is_shape_pool)) {
    notes.items.push_back({"This trace has no shapes, so shape-pool is keyed by size here."});
  }
  document.emplace_back(std::move(notes));
  if (medium != Medium::page || trace.requests == 0) return;
  if (report.traces.size() == 1) document.emplace_back(Paragraph{kUnbeatenNote, Tone::faint});
  if (!trace.page) {
    document.emplace_back(
        Paragraph{position < kMostChartedTraces
                      ? "A merged report has no charts over time."
                      : fmt::format("Only the first {} traces have charts.", kMostChartedTraces),
                  Tone::faint});
    return;
  }
  document.emplace_back(explorer_chart(trace.name + on, *trace.page, opening_for(trace, choice)));
}

bool any_binds(const Comparison& comparison) {
  return std::ranges::any_of(comparison.policies, [](const PolicySummary& policy) {
    return policy.candidate.cost.binds > 0;
  });
}

/// The place of the bind rate in the table of means.
constexpr int kAfterWorstReuse = 4;

std::vector<Cell> summary_row(const Comparison& comparison, const PolicySummary& policy,
                              const std::string& on, Cell rank) {
  const auto figure = [&](double value) {
    return policy.unfinished.empty() ? std::optional(value) : std::nullopt;
  };
  const Tone tone = &policy == comparison.recommended() ? Tone::strong : Tone::plain;
  const Cost& cost = policy.candidate.cost;
  const bool finished = policy.unfinished.empty();
  const auto worst = [&](Cell cell, const std::string& trace) {
    if (!finished || trace.empty()) return cell;
    cell.note = trace;
    return picking(std::move(cell), {{"view", trace + on}, {"policy", policy.policy}});
  };
  std::vector<Cell> row{
      std::move(rank),
      policy_cell(policy.policy, comparison.yours && &policy == &*comparison.yours, tone),
      percent_cell(figure(policy.reuse_rate), tone),
      worst(percent_cell(figure(policy.worst_reuse_rate)), policy.worst_reuse_trace),
      finished ? count_cell(cost.allocations, tone) : kNoValue,
      finished ? mb_cell(whole_bytes(policy.footprint_bytes), tone) : kNoValue,
      overhead_cell(figure(policy.overhead), tone),
      worst(overhead_cell(figure(policy.worst_overhead)), policy.worst_trace),
      finished ? count_cell(cost.churning) : kNoValue,
      {fmt::format("{} of {}", comparison.traces - policy.unfinished.size(), comparison.traces),
       finished ? Tone::plain : Tone::bad}};
  if (any_binds(comparison))
    row.insert(row.begin() + kAfterWorstReuse, bind_cell(finished ? cost.bind_rate() : 0, tone));
  return row;
}

Table summary_table(const Comparison& comparison, const std::string& on) {
  Table table{{{"rank", Align::left},
               {"policy", Align::left},
               {"reuse"},
               {"worst reuse"},
               {"all allocations"},
               {"footprint MB"},
               {"overhead"},
               {"worst overhead"},
               {"churns on"},
               {"finished"}}};
  if (any_binds(comparison))
    table.columns.insert(table.columns.begin() + kAfterWorstReuse, {"binds"});
  for (const Standing& standing : comparison.standings) {
    const PolicySummary& policy = comparison.policies[standing.policy];
    table.rows.push_back(summary_row(
        comparison, policy, on, rank_cell(standing, comparison.standings.size(), policy.is_plan)));
  }
  if (comparison.yours)
    table.rows.push_back(summary_row(comparison, *comparison.yours, on, "yours"));
  return table;
}

/// Overhead for each trace and policy, to see at a glance where each policy is weak.
Table overhead_matrix(const RunReport& report, const Comparison& comparison,
                      const std::string& on) {
  Table table{{name_column("trace")}};
  for (const Standing& standing : comparison.standings) {
    table.columns.push_back({comparison.policies[standing.policy].policy});
  }
  for (const TraceRun& trace : report.traces) {
    auto& row = table.rows.emplace_back(1, picking(trace.name, {{"view", trace.name + on}}));
    for (const Standing& standing : comparison.standings) {
      const Result& result = trace.results[standing.policy];
      const Figures& figures = result.figures;
      const bool passed_over = comparison.typed_reuse ? comparison.typed_reuse->compare(
                                                            figures.reuses(), figures.requests) < 0
                                                      : cost_of(result).churning > 0;
      row.push_back(result.failure ? Cell("failed", Tone::bad)
                                   : overhead_cell(figures.overhead(),
                                                   passed_over ? Tone::faint : Tone::strong));
      row.back().pick = {{"view", trace.name + on}, {"policy", result.policy}};
    }
  }
  return table;
}

Tiles summary_tiles(const Comparison& comparison, const PolicySummary& policy) {
  const std::string scope = comparison.traces == 1
                                ? "on this trace"
                                : fmt::format("geometric mean of {} traces", comparison.traces);
  return {{{"Recommended", comparison.keeps_yours() ? "keep yours" : policy.policy,
            "of " + std::to_string(comparison.policies.size()) + " compared"},
           {"Footprint", format_size(whole_bytes(policy.footprint_bytes)), scope},
           {"Overhead", format_overhead(policy.overhead),
            "over a live peak of " + format_size(whole_bytes(comparison.peak_live_bytes))},
           {"Allocations", format_count(policy.candidate.cost.allocations),
            describe_rates(policy.reuse_rate, policy.candidate.cost.bind_rate())}}};
}

List recommendation_list(const RunReport& report, const Comparison& comparison) {
  List list;
  for (const std::string& sentence : recommendation(report, comparison)) {
    list.items.push_back({sentence, list.items.empty() ? Tone::strong : Tone::plain});
  }
  add_caveats(gather_caveats(report.traces), report.traces.size() > 1, list);
  for (const std::string& error : report.errors)
    list.items.push_back({"Left out: " + error, Tone::bad});
  return list;
}

Document summary(const RunReport& report, const Comparison& comparison, const std::string& on,
                 Medium medium) {
  const Document advice{Heading{"Recommendation" + on}, recommendation_list(report, comparison)};
  Document means;
  if (comparison.traces > 1) {
    means = {Heading{fmt::format("Geometric means over {} traces", comparison.traces),
                     medium == Medium::page ? 2 : 1},
             summary_table(comparison, on)};
  }
  if (medium != Medium::page || comparison.traces > 1)
    means.emplace_back(Paragraph{kUnbeatenNote, Tone::faint});
  Document document;
  if (medium == Medium::terminal) {
    append(document, means);
    append(document, advice);
    return document;
  }

  document = {advice[0], Paragraph{describe_setting(report), Tone::faint}};
  if (const PolicySummary* chosen = comparison.recommended())
    document.emplace_back(summary_tiles(comparison, *chosen));
  document.push_back(advice[1]);
  append(document, means);
  if (medium != Medium::page || !comparison.choice.best) return document;
  append(document, {Heading{"Footprint against reuse", 2}, scatter_chart(scatter_of(comparison))});
  if (comparison.traces > 1) {
    append(document,
           {Heading{"Overhead on each trace", 2}, overhead_matrix(report, comparison, on),
            Paragraph{comparison.typed_reuse ? "Grey figures fall short of the wanted reuse."
                                             : "A grey figure means that the policy churns there.",
                      Tone::faint}});
  }
  return document;
}

Document fits_of(const std::vector<RunReport>& reports) {
  std::vector<Result> results;
  for (const RunReport& report : reports) {
    for (const TraceRun& trace : report.traces)
      results.insert(results.end(), trace.results.begin(), trace.results.end());
  }
  Document fits = fit_document(results);
  if (!fits.empty()) {
    List caveats;
    add_caveats(gather_caveats(results), reports.front().traces.size() > 1, caveats);
    fits.emplace_back(std::move(caveats));
  }
  return fits;
}

}  // namespace

Document compare_document(const std::vector<RunReport>& reports,
                          const std::vector<Comparison>& comparisons, Medium medium) {
  Document document = medium == Medium::comment ? fits_of(reports) : Document();
  for (size_t device = 0; device < reports.size(); ++device) {
    const RunReport& report = reports[device];
    const std::string on =
        medium == Medium::page && reports.size() > 1 ? " on " + report.device.id : "";
    const Document conclusion = summary(report, comparisons[device], on, medium);
    append(document,
           medium == Medium::terminal ? Document{Paragraph{describe_setting(report)}} : conclusion);
    if (medium == Medium::page && device == 0) append(document, fits_of(reports));
    for (size_t position = 0; position < report.traces.size(); ++position)
      add_trace(report, position, comparisons[device].choice, on, medium, document);
    if (medium == Medium::terminal) append(document, conclusion);
  }
  if (medium == Medium::terminal) append(document, fits_of(reports));
  return document;
}

}  // namespace vkpool
