#include "report/result_cells.h"

#include <fmt/core.h>

#include "core/units.h"

namespace vkpool {
namespace {

uint64_t validation_count(const Result& result) {
  return result.driver ? result.driver->validation_count : 0;
}

Cell status_cell(const Result& result) {
  Cell cell(std::string(to_string(result.status())), result.failure ? Tone::bad : Tone::good);
  if (!result.failure && (validation_count(result) > 0 || !result.broken_limits.empty())) {
    cell = {validation_count(result) > 0 ? "validation failed" : "limit broken", Tone::bad};
  }
  cell.keyword = true;
  return cell;
}

void add_findings(const Result& result, std::vector<Paragraph>& items) {
  const auto add = [&](Tone tone, const std::string& text) {
    items.push_back({fmt::format("{}: {}", result.policy, text), tone});
  };
  if (result.failure) {
    add(Tone::bad,
        fmt::format("{} at event {}, where its figures stop. {}", to_string(result.status()),
                    result.failed_event, result.failure->message));
  }
  for (const std::string& limit : result.broken_limits) add(Tone::bad, limit);
  if (validation_count(result) > 0) {
    add(Tone::bad,
        "the validation layer gave " + format_counted(validation_count(result), "message"));
    for (const std::string& message : result.driver->validation_messages) add(Tone::plain, message);
  }
  if (const uint64_t count = result.contents.unverified_requests; count > 0) {
    add(Tone::warning, format_counted(count, "image") +
                           " not verified: neither a transfer nor a buffer can reach that memory");
  }
  if (const uint64_t count = result.contents.unfilled_requests; count > 0) {
    add(Tone::warning,
        format_counted(count, "image") + " not filled: the device cannot clear that usage");
  }
}

}  // namespace

std::string describe_device(const DeviceInfo& device) {
  if (device.kind == "simulated") return fmt::format("{}, {} (simulated)", device.id, device.name);
  return fmt::format("{}, {}{}", device.name, device.kind,
                     device.driver.empty() ? "" : ", " + device.driver);
}

std::string describe_run(const TraceRun& trace) {
  return fmt::format("{}: {}, live peak {}", trace.name, format_counted(trace.requests, "request"),
                     format_size(trace.peak_live_bytes));
}

std::string format_overhead(std::optional<double> overhead) {
  return overhead ? fmt::format("{:.2f}×", *overhead) : kNoValue;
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
    const auto steady = figures.steady_reuse_rate();
    table.rows.push_back({result.policy,
                          {format_percent(figures.reuse_rate()), tone},
                          {steady ? format_percent(*steady) : kNoValue, tone},
                          {format_count(figures.allocations), tone},
                          {format_mb(figures.peak_reserved_bytes), tone},
                          {format_overhead(figures.overhead()), tone},
                          status_cell(result)});
  }
  return table;
}

List findings(const std::vector<Result>& results) {
  List list;
  for (const Result& result : results) add_findings(result, list.items);
  if (results.empty()) return list;
  if (results.front().cut_short) {
    list.items.push_back(
        {"The recording was cut short, so the real peak may be higher.", Tone::warning});
  }
  if (!results.front().checked) {
    list.items.push_back(
        {"Placements were not checked for overlap or granularity (--no-check).", Tone::warning});
  }
  return list;
}

}  // namespace vkpool
