#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "report/fit_document.h"
#include "report/page.h"
#include "report/result_cells.h"
#include "report/run_report.h"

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
  uint64_t full = trace.peak_live_bytes;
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
  table.rows.insert(table.rows.begin(),
                    {"", Cell("floor: live bytes", Tone::faint), "", "", "",
                     mb_cell(trace.peak_live_bytes, Tone::faint), overhead_cell(1.0, Tone::faint),
                     split_bar({trace.peak_live_bytes}, full), ""});
  if (const Result* plan = trace.yardstick()) {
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

void add_trace(const TraceRun& trace, size_t position, Medium medium, Document& document) {
  document.emplace_back(Heading{describe_run(trace)});
  document.emplace_back(ranking_table(trace));
  if (heaps_are_worth_showing(trace.results)) document.emplace_back(heap_table(trace.results));
  List notes = findings(trace.results);
  if (trace.requests == 0) {
    notes.items.push_back(
        {"This trace has no requests, so the means leave it out.", Tone::warning});
  } else if (!trace.has_shapes && std::ranges::any_of(trace.results, is_shape_pool)) {
    notes.items.push_back({"This trace has no shapes, so shape-pool is keyed by size here."});
  }
  document.emplace_back(std::move(notes));
  if (medium != Medium::page || trace.requests == 0) return;
  if (!trace.page) {
    document.emplace_back(
        Paragraph{position < kMostChartedTraces
                      ? "A merged report has no charts over time."
                      : fmt::format("Only the first {} traces have charts.", kMostChartedTraces),
                  Tone::faint});
    return;
  }
  add_charts(position, document);
}

Table summary_table(const Comparison& comparison) {
  Table table{{{"rank", Align::left},
               {"policy", Align::left},
               {"reuse"},
               {"worst reuse"},
               {"footprint MB"},
               {"overhead"},
               {"worst overhead"},
               {"finished"}}};
  for (const Standing& standing : comparison.standings) {
    const PolicySummary& policy = comparison.policies[standing.policy];
    const auto figure = [&](double value) {
      return policy.unfinished.empty() ? std::optional(value) : std::nullopt;
    };
    const Tone tone = standing.policy == comparison.recommended ? Tone::strong : Tone::plain;
    table.rows.push_back(
        {rank_cell(standing, comparison.standings.size(), policy.is_plan),
         {policy.policy, tone},
         percent_cell(figure(policy.reuse_rate), tone),
         percent_cell(figure(policy.worst_reuse_rate)),
         policy.unfinished.empty() ? mb_cell(whole_bytes(policy.footprint_bytes), tone) : kNoValue,
         overhead_cell(figure(policy.overhead), tone),
         overhead_cell(figure(policy.worst_overhead)),
         {fmt::format("{} of {}", comparison.traces - policy.unfinished.size(), comparison.traces),
          policy.unfinished.empty() ? Tone::plain : Tone::bad}});
  }
  return table;
}

/// Overhead for each trace and policy, to see at a glance where each policy is weak.
Table overhead_matrix(const RunReport& report, const Comparison& comparison) {
  Table table{{name_column("trace")}};
  for (const Standing& standing : comparison.standings) {
    table.columns.push_back({comparison.policies[standing.policy].policy});
  }
  for (const TraceRun& trace : report.traces) {
    auto& row = table.rows.emplace_back(1, Cell(trace.name));
    for (const Standing& standing : comparison.standings) {
      const Result& result = trace.results[standing.policy];
      const Figures& figures = result.figures;
      const bool short_of_reuse =
          comparison.wanted_reuse.compare(figures.reuses(), figures.requests) < 0;
      row.push_back(result.failure ? Cell("failed", Tone::bad)
                                   : overhead_cell(figures.overhead(),
                                                   short_of_reuse ? Tone::faint : Tone::strong));
    }
  }
  return table;
}

Tiles summary_tiles(const Comparison& comparison, const PolicySummary& policy) {
  const std::string scope = comparison.traces == 1
                                ? "on this trace"
                                : fmt::format("geometric mean of {} traces", comparison.traces);
  return {{{"Recommended", policy.policy,
            "of " + std::to_string(comparison.policies.size()) + " compared"},
           {"Footprint", format_size(whole_bytes(policy.footprint_bytes)), scope},
           {"Overhead", format_overhead(policy.overhead),
            "over a live peak of " + format_size(whole_bytes(comparison.peak_live_bytes))},
           {"Reuse", format_percent(policy.reuse_rate),
            format_percent(comparison.wanted_reuse.value()) + " wanted"}}};
}

List recommendation_list(const RunReport& report, const Comparison& comparison) {
  List list;
  for (const std::string& sentence : recommendation(comparison)) {
    list.items.push_back({sentence, list.items.empty() ? Tone::strong : Tone::plain});
  }
  for (const TraceRun& trace : report.traces) {
    const Result* recorded = trace.recorded();
    if (recorded == nullptr || recorded->failure || !comparison.recommended) continue;
    const Result& advised = trace.results[*comparison.recommended];
    std::string sentence =
        fmt::format("On {}, {}", trace.name, describe_saving(*recorded, advised));
    if (advised.figures.peak_reserved_bytes > recorded->figures.peak_reserved_bytes) {
      sentence += fmt::format(" Yours is smaller: keep it, unless its {} cost too much.",
                              format_counted(recorded->figures.allocations, "allocation"));
    }
    list.items.push_back({sentence});
  }
  for (const std::string& error : report.errors)
    list.items.push_back({"Left out: " + error, Tone::bad});
  return list;
}

Document summary(const RunReport& report, const Comparison& comparison, Medium medium) {
  const Document advice{Heading{"Recommendation"}, recommendation_list(report, comparison)};
  Document means;
  if (comparison.traces > 1) {
    means = {Heading{fmt::format("Geometric means over {} traces", comparison.traces),
                     medium == Medium::page ? 2 : 1},
             summary_table(comparison)};
  }
  means.emplace_back(Paragraph{kUnbeatenNote, Tone::faint});
  Document document;
  if (medium == Medium::terminal) {
    append(document, means);
    append(document, advice);
    return document;
  }

  document = {advice[0], Paragraph{describe_setting(report), Tone::faint}};
  if (comparison.recommended) {
    document.emplace_back(summary_tiles(comparison, comparison.policies[*comparison.recommended]));
  }
  document.push_back(advice[1]);
  append(document, means);
  if (medium != Medium::page || !comparison.recommended) return document;
  append(document, {Heading{"Footprint against reuse", 2}, Chart{"scatter"}});
  if (comparison.traces > 1) {
    append(document, {Heading{"Overhead on each trace", 2}, overhead_matrix(report, comparison),
                      Paragraph{"Grey figures fall short of the wanted reuse.", Tone::faint}});
  }
  return document;
}

std::string describe_figures(const PolicySummary& policy) {
  return fmt::format("{} ({} the live peak) at {} reuse",
                     format_size(whole_bytes(policy.footprint_bytes)),
                     format_overhead(policy.overhead), format_percent(policy.reuse_rate));
}

/// The next that reaches the wanted reuse, and the one with most reuse among the smaller ones.
void add_alternatives(const Comparison& comparison, const PolicySummary& chosen,
                      std::vector<std::string>& sentences) {
  const PolicySummary* next = nullptr;
  const PolicySummary* smaller = nullptr;
  for (const Standing& standing : comparison.standings) {
    const PolicySummary& other = comparison.policies[standing.policy];
    if (!standing.rank || &other == &chosen) continue;
    if (other.footprint_bytes < chosen.footprint_bytes) {
      if (smaller == nullptr || other.reuse_rate > smaller->reuse_rate) smaller = &other;
    } else if (next == nullptr && comparison.reaches_reuse(other)) {
      next = &other;
    }
  }
  if (next != nullptr) {
    sentences.push_back(
        fmt::format("Next comes {}, with {}.", next->policy, describe_figures(*next)));
  }
  if (smaller != nullptr) {
    sentences.push_back(fmt::format("If less reuse will do, {} needs only {}.", smaller->policy,
                                    describe_figures(*smaller)));
  }
}

}  // namespace

std::vector<std::string> recommendation(const Comparison& comparison) {
  if (comparison.traces == 0) return {"There is nothing to recommend: no trace has a request."};
  if (!comparison.recommended) {
    return {fmt::format("There is nothing to recommend: no {}policy finished {}.",
                        comparison.yardstick() != nullptr ? "online " : "",
                        comparison.traces == 1 ? "the trace" : "every trace")};
  }
  const PolicySummary& chosen = comparison.policies[*comparison.recommended];
  const std::string wanted = format_percent(comparison.wanted_reuse.value());
  const std::string figures =
      describe_figures(chosen) +
      (comparison.traces > 1 ? fmt::format(", as geometric means over {} traces", comparison.traces)
                             : "");
  std::vector<std::string> sentences;
  if (comparison.reaches_reuse(chosen)) {
    sentences.push_back(fmt::format(
        "Use {}. It has the smallest footprint of the policies that reach {} reuse: {}.",
        chosen.policy, wanted, figures));
    if (!chosen.short_of_reuse.empty()) {
      sentences.push_back(
          fmt::format("It falls short of that reuse on {}, down to {}.",
                      list_names(chosen.short_of_reuse, chosen.short_of_reuse.size()),
                      format_percent(chosen.worst_reuse_rate)));
    }
  } else if (chosen.reuse_rate == 0) {
    sentences.push_back(
        fmt::format("Use {}. Reuse cannot decide here, and it has the smallest footprint: {}.",
                    chosen.policy, figures));
  } else {
    sentences.push_back(
        fmt::format("Use {}. No policy that finished reaches {} reuse, and it has the most: {}.",
                    chosen.policy, wanted, figures));
  }
  add_alternatives(comparison, chosen, sentences);
  if (const PolicySummary* plan = comparison.yardstick()) {
    sentences.push_back(
        fmt::format("With every lifetime known ahead, a plan needs {}; {} takes {} that.",
                    format_size(whole_bytes(plan->footprint_bytes)), chosen.policy,
                    format_overhead(chosen.footprint_bytes / plan->footprint_bytes)));
  }
  if (const auto& names = comparison.without_reuse;
      !names.empty() && names.size() < comparison.traces) {
    sentences.push_back(
        fmt::format("No policy reuses anything on {}, so the means of reuse leave that out.",
                    list_names(names, names.size())));
  }
  for (const PolicySummary& policy : comparison.policies) {
    if (policy.unfinished.empty()) continue;
    sentences.push_back(fmt::format("{} is ruled out: it did not finish {}.", policy.policy,
                                    list_names(policy.unfinished, policy.unfinished.size())));
  }
  return sentences;
}

Document compare_document(const RunReport& report, const Comparison& comparison, Medium medium) {
  Document document = medium == Medium::terminal ? Document{Paragraph{describe_setting(report)}}
                                                 : summary(report, comparison, medium);
  for (size_t position = 0; position < report.traces.size(); ++position) {
    add_trace(report.traces[position], position, medium, document);
  }
  if (medium == Medium::terminal) append(document, summary(report, comparison, medium));
  return document;
}

Document compare_document(const std::vector<RunReport>& reports,
                          const std::vector<Comparison>& comparisons, Medium medium) {
  std::vector<Result> results;
  Document each_device;
  for (size_t device = 0; device < reports.size(); ++device) {
    for (const TraceRun& trace : reports[device].traces)
      results.insert(results.end(), trace.results.begin(), trace.results.end());
    append(each_device,
           compare_document(reports[device], comparisons[device],
                            medium == Medium::page && device > 0 ? Medium::comment : medium));
  }
  Document fits = fit_document(results);
  append(medium == Medium::terminal ? each_device : fits,
         medium == Medium::terminal ? fits : each_device);
  return medium == Medium::terminal ? each_device : fits;
}

}  // namespace vkpool
