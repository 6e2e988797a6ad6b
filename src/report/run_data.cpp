#include <array>

#include "core/text.h"
#include "report/json.h"
#include "report/run_report.h"

namespace vkpool {
namespace {

/// Paths into a result's JSON. Scripts may read by position, so new ones go at the end.
constexpr auto kCsvColumns = std::to_array<const char*>({
    "trace",
    "policy",
    "device",
    "status",
    "requests",
    "allocations",
    "reuses",
    "reuse_rate",
    "steady_reuse_rate",
    "footprint_mb",
    "overhead",
    "available",
    "requested_bytes",
    "allocated_bytes",
    "peak_live_bytes",
    "final_live_bytes",
    "final_live_requests",
    "peak_reserved_bytes",
    "final_reserved_bytes",
    "peak_device_allocations",
    "at_peak/live_bytes",
    "at_peak/padding_bytes",
    "at_peak/stranded_bytes",
    "at_peak/idle_bytes",
    "empty_requests",
    "checked",
    "verified",
    "fp16",
    "cut_short",
    "handle_cache/hits",
    "validation/count",
    "failed_event",
    "message",
});

std::string csv_cell(const Json& result, const char* path) {
  const Json::json_pointer pointer(std::string("/") + path);
  if (!result.contains(pointer) || result[pointer].is_null()) return "";
  return result[pointer].is_string() ? result[pointer].get<std::string>() : result[pointer].dump();
}

}  // namespace

std::string run_json(const RunReport& report) {
  Json results = Json::array();
  for (const TraceRun& trace : report.traces) {
    for (const Result& result : trace.results) results.push_back(to_json(result));
  }
  return dump_json({{"format", "vkpool-report"},
                    {"version", 1},
                    {"results", results},
                    {"devices", Json::array({to_json(report.device)})}});
}

std::string run_csv(const RunReport& report) {
  std::vector<std::string> cells;
  cells.reserve(kCsvColumns.size());
  for (const char* path : kCsvColumns) cells.push_back(replace_all(path, "/", "_"));
  std::string out = csv_row(cells);
  for (const TraceRun& trace : report.traces) {
    for (const Result& result : trace.results) {
      const Json json = to_json(result);
      cells.clear();
      for (const char* path : kCsvColumns) cells.push_back(csv_cell(json, path));
      out += csv_row(cells);
    }
  }
  return out;
}

}  // namespace vkpool
