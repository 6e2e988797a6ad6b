#include <fmt/format.h>

#include "core/units.h"
#include "plan/trace_plan.h"
#include "report/caveats.h"
#include "report/cells.h"
#include "report/charts.h"
#include "report/plan_report.h"
#include "report/result_cells.h"

namespace vkpool {
namespace {

std::string excess_text(uint64_t size, uint64_t over) {
  const double percent = 100 * fraction(size - std::min(size, over), over);
  return size > over && percent < 0.001 ? "under 0.001%" : fmt::format("{:.3f}%", percent);
}

Table sizes_table(const PlanReport& report) {
  const Plan& plan = report.plan;
  Table table{{{"", Align::left}, {"bytes"}, {"MB"}, {"over the bound"}}};
  const auto add = [&](const std::string& name, uint64_t bytes, Tone tone) {
    table.rows.push_back({Cell(name, tone), count_cell(bytes, tone), mb_cell(bytes, tone),
                          Cell(excess_text(bytes, plan.bound), tone)});
  };
  add("lower bound", plan.bound, Tone::faint);
  add(plan.used_arenas() > 1 ? format_counted(plan.used_arenas(), "arena") : "arena", plan.size(),
      Tone::strong);
  if (report.greedy) add("greedy by size", report.greedy->size, Tone::plain);
  return table;
}

Table arenas_table(const PlanReport& report) {
  Table table{{{"arena"}, {"bytes"}, {"MB"}}};
  if (report.trace != nullptr) table.columns.push_back({"memory type"});
  for (const Plan::Arena& arena : report.plan.arenas) {
    if (arena.size == 0) continue;
    auto& row =
        table.rows.emplace_back(std::vector<Cell>{count_cell(&arena - report.plan.arenas.data()),
                                                  count_cell(arena.size), mb_cell(arena.size)});
    if (report.trace != nullptr)
      row.push_back(memory_type_of(arena) ? count_cell(arena.group) : Cell("dedicated"));
  }
  return table;
}

List plan_notes(const PlanReport& report, Medium medium) {
  List notes{{{report.message(), report.passed() ? Tone::good : Tone::bad}}};
  if (report.outside.earlier_bytes > 0) {
    notes.items.push_back({fmt::format(
        "{} from earlier phases are live when this one starts, and are not in its plan.",
        format_size(report.outside.earlier_bytes))});
  }
  if (report.initializer_bytes.value_or(0) > 0) {
    notes.items.push_back({fmt::format("The initializers take {} more, and are not in the arena.",
                                       format_exact_size(*report.initializer_bytes))});
  }
  if (report.transient) {
    notes.items.push_back({fmt::format("The plan leaves out what outlives the phase: {} ({}).",
                                       format_counted(report.outside.outliving_requests, "request"),
                                       format_size(report.outside.outliving_bytes))});
  }
  add_caveats(report.caveats(), /*name_traces=*/false, notes);
  if (!report.only_checked) {
    notes.items.push_back({fmt::format("Planned in {:.2f} s and {}, and checked.{}", report.seconds,
                                       format_counted(report.plan.steps, "step"),
                                       medium == Medium::terminal && report.passed()
                                           ? " For the offsets, add -o plan.csv, .json or .h."
                                           : ""),
                           Tone::faint});
  }
  return notes;
}

}  // namespace

Document plan_document(const PlanReport& report, Medium medium) {
  const Plan& plan = report.plan;
  Document document{
      Heading{fmt::format("{}{}: {}", report.name, report.phase ? ", phase " + *report.phase : "",
                          format_counted(plan.buffers.size(), "buffer"))}};
  if (report.trace != nullptr)
    document.emplace_back(Paragraph{"Device: " + describe_device(report.device)});
  if (!report.fault) {
    document.emplace_back(Tiles{
        {{"Arena", format_size(plan.size()), format_counted(plan.used_arenas(), "allocation")},
         {"Lower bound", format_size(plan.bound), "no plan is smaller"},
         {"Gap", excess_text(plan.size(), plan.bound),
          plan.is_optimal() ? "proven optimal" : "not proven optimal"}}});
    document.emplace_back(sizes_table(report));
    if (plan.used_arenas() > 1) document.emplace_back(arenas_table(report));
  }
  document.emplace_back(plan_notes(report, medium));
  if (medium == Medium::page && report.page)
    append(document,
           {Heading{"Explore"}, explorer_chart(report.name, *report.page, {.is_plan = true})});
  return document;
}

}  // namespace vkpool
