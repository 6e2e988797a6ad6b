#include <fmt/format.h>

#include <algorithm>

#include "core/units.h"
#include "report/caveats.h"
#include "report/charts.h"
#include "report/result_cells.h"
#include "report/run_report.h"

namespace vkpool {
namespace {

std::string format_ms(double seconds) { return fmt::format("{:.1f}", seconds * 1000); }

void add_savings(const std::vector<Result>& results, Table& table) {
  const auto before_overhead = table.columns.end() - 2;
  table.columns.insert(before_overhead, {{"MB at fp32"}, {"saved"}});
  for (size_t row = 0; row < results.size(); ++row) {
    const Result& result = results[row];
    const uint64_t full = result.full_precision_peak_bytes.value_or(0);
    const double saved = 1 - fraction(result.figures.peak_reserved_bytes, full);
    table.rows[row].insert(
        table.rows[row].end() - 2,
        {result.full_precision_peak_bytes ? format_mb(full) : "did not finish",
         full > 0 && !result.failure ? fmt::format("{:.1f}%", saved * 100) : kNoValue});
  }
}

Table driver_table(const std::vector<Result>& results) {
  Table table{{{"policy", Align::left},
               {"policy ms"},
               {"driver ms"},
               {"fill+verify ms"},
               {"driver calls"},
               {"handle hits"},
               {"host memory"}}};
  for (const Result& result : results) {
    if (!result.driver) continue;
    uint64_t calls = 0;
    for (const DriverCall& call : result.driver->calls) calls += call.count;
    table.rows.push_back({result.policy, format_ms(result.policy_seconds),
                          format_ms(result.driver->seconds), format_ms(result.driver->work_seconds),
                          format_count(calls),
                          format_count(result.handles.value_or(HandleCounts{}).hits),
                          format_size(result.driver->peak_host_bytes)});
  }
  return table;
}

void add_assurances(const std::vector<Result>& results, List& list) {
  uint64_t requests = 0;
  uint64_t bytes = 0;
  bool intact = std::ranges::any_of(results, &Result::verified);
  bool silent = std::ranges::any_of(results, &Result::placed);
  for (const Result& result : results) {
    if (!result.placed) continue;
    requests += result.contents.verified_requests;
    bytes += result.contents.verified_bytes;
    intact = intact && !is_fatal(result.status());
    silent =
        silent && result.driver && result.driver->validated && result.driver->validation_count == 0;
  }
  if (intact) {
    list.items.push_back({fmt::format("Verified on the device: {} and {}, all intact.",
                                      format_counted(requests, "request"), format_size(bytes)),
                          Tone::good});
  }
  if (silent) list.items.push_back({"The validation layer gave no message.", Tone::good});
}

}  // namespace

Document replay_document(const RunReport& report, Medium medium) {
  Document document;
  for (const TraceRun& trace : report.traces) {
    const Result& first = trace.results.front();
    document.emplace_back(Heading{describe_run(trace) + (first.half_precision ? " at fp16" : "")});
    document.emplace_back(Paragraph{describe_setting(report)});

    Table figures = figures_table(trace.results);
    if (first.half_precision) add_savings(trace.results, figures);
    if (medium == Medium::page) add_split_bars(trace.results, figures);
    document.emplace_back(std::move(figures));
    if (std::ranges::any_of(trace.results,
                            [](const Result& result) { return result.driver.has_value(); }))
      document.emplace_back(driver_table(trace.results));
    if (heaps_are_worth_showing(trace.results)) document.emplace_back(heap_table(trace.results));
    List notes = list_of(result_findings(trace.results));
    const auto finished = std::ranges::find(trace.results, Status::ok, &Result::status);
    if (finished != trace.results.end() && finished->figures.final_live_requests > 0) {
      notes.items.push_back(
          {fmt::format("Live at the end: {}, {}.",
                       format_counted(finished->figures.final_live_requests, "request"),
                       format_size(finished->figures.final_live_bytes))});
    }
    add_assurances(trace.results, notes);
    add_caveats(gather_caveats(trace.results), /*name_traces=*/false, notes);
    document.emplace_back(std::move(notes));
    if (medium == Medium::page && trace.page)
      document.emplace_back(explorer_chart(trace.name, *trace.page));
  }
  return document;
}

}  // namespace vkpool
