#include "report/result_cells.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/units.h"

namespace vkpool {
namespace {

Cell status_cell(const Result& result) {
  Cell cell(std::string(to_string(result.status())), result.failure ? Tone::bad : Tone::good);
  if (!result.failure && (result.validation_count() > 0 || !result.broken_limits.empty())) {
    cell = {result.validation_count() > 0 ? "validation failed" : "limit broken", Tone::bad};
  }
  if (!result.failure && result.overfull_heap()) cell = {"does not fit", Tone::bad};
  cell.keyword = true;
  if (result.failure)
    cell.pick = {{"policy", result.policy}, {"at", std::to_string(result.failed_event)}};
  return cell;
}

void add_bind_rates(const std::vector<Result>& results, Table& table) {
  constexpr int kAfterReuse = 3;
  table.columns.insert(table.columns.begin() + kAfterReuse, {"binds (steady)"});
  for (size_t row = 0; row < results.size(); ++row) {
    const Result& result = results[row];
    Cell cell = bind_cell(result.bind_rate(), result.failure ? Tone::faint : Tone::plain);
    if (const auto steady = result.steady_bind_rate(); steady && result.binds.binds > 0)
      cell.text += fmt::format(" ({})", format_percent(*steady));
    table.rows[row].insert(table.rows[row].begin() + kAfterReuse, std::move(cell));
  }
}

}  // namespace

std::string describe_device(const DeviceInfo& device) {
  if (device.kind == "simulated")
    return fmt::format("{}, {} (simulated{})", device.id, device.name,
                       device.estimate ? "; figures are estimates" : "");
  return fmt::format("{}, {}{}", device.name, device.kind,
                     device.driver.empty() ? "" : ", " + device.driver);
}

std::string describe_run(const TraceRun& trace, const std::string& where) {
  return fmt::format("{}: {}, live peak {}", trace.name + where,
                     format_counted(trace.requests, "request"), format_size(trace.floor_bytes()));
}

std::string describe_setting(const RunReport& report) {
  std::string text = "Device: " + describe_device(report.device);
  if (report.traces.empty() || report.traces.front().results.empty()) return text;
  const auto& budget = report.traces.front().results.front().budget_bytes;
  return budget ? text + "; budget " + format_size(*budget) : text;
}

Table figures_table(const std::vector<Result>& results) {
  Table table{{{"policy", Align::left},
               {"reuse"},
               {"steady reuse"},
               {"allocations"},
               {"footprint MB"},
               {"overhead"},
               {"status", Align::left}}};
  for (const Result& result : results) {
    const Figures& figures = result.figures;
    const Tone tone = result.failure ? Tone::faint : Tone::plain;
    table.rows.push_back(
        {policy_cell(result.policy, !result.placed), percent_cell(figures.reuse_rate(), tone),
         percent_cell(figures.steady_reuse_rate(), tone), count_cell(figures.allocations, tone),
         mb_cell(figures.peak_reserved_bytes, tone),
         overhead_cell(result.failure ? std::nullopt : figures.overhead(), tone),
         status_cell(result)});
  }
  if (std::ranges::any_of(results, [](const Result& each) { return each.binds.binds > 0; }))
    add_bind_rates(results, table);
  return table;
}

Table heap_table(const std::vector<Result>& results) {
  const bool estimates = results.front().driver && !results.front().driver->budgets.empty();
  Table table{
      {{"policy", Align::left}, {"heap"}, {"peak MB"}, {"heap MB"}, {"headroom MB"}, {"used"}}};
  if (estimates)
    table.columns.insert(table.columns.end(), {{"driver's usage MB"}, {"driver's budget MB"}});
  for (const Result& result : results) {
    for (size_t index = 0; index < result.figures.heaps.size(); ++index) {
      const HeapUse& heap = result.figures.heaps[index];
      if (heap.peak_reserved_bytes == 0) continue;
      std::vector<Cell> row{result.policy,
                            std::to_string(index),
                            format_mb(heap.peak_reserved_bytes),
                            heap.size == kUnlimited ? "unlimited" : format_mb(heap.size),
                            result.headroom(index) ? format_mb(*result.headroom(index)) : kNoValue,
                            format_percent(fraction(heap.peak_reserved_bytes, heap.size))};
      if (estimates && result.driver) {
        const HeapBudget& budget = result.driver->budgets[index];
        row.insert(row.end(), {format_mb(budget.peak_usage_bytes), format_mb(budget.budget_bytes)});
      }
      row.resize(table.columns.size());
      table.rows.push_back(std::move(row));
    }
  }
  return table;
}

bool heaps_are_worth_showing(const std::vector<Result>& results) {
  if (std::ranges::none_of(results,
                           [](const Result& each) { return each.figures.peak_reserved_bytes > 0; }))
    return false;
  // With one heap, its peak is the footprint.
  const Result& first = results.front();
  const bool limited_profile =
      !first.driver && !first.figures.heaps.empty() && first.figures.heaps[0].size != kUnlimited;
  return first.figures.heaps.size() > 1 || limited_profile ||
         (first.driver && !first.driver->budgets.empty());
}

Cell split_bar(const Breakdown& split, uint64_t full) {
  return bar_cell({fraction(split.live_bytes, full), fraction(split.padding_bytes, full),
                   fraction(split.stranded_bytes, full), fraction(split.idle_bytes, full)});
}

void add_split_bars(const std::vector<Result>& results, Table& table) {
  uint64_t full = 0;
  for (const Result& result : results) full = std::max(full, result.figures.peak_reserved_bytes);
  table.columns.insert(table.columns.end() - 1, {kSplitTitle, Align::left});
  for (size_t row = 0; row < results.size(); ++row) {
    table.rows[row].insert(table.rows[row].end() - 1,
                           split_bar(results[row].figures.at_peak, full));
  }
}

}  // namespace vkpool
