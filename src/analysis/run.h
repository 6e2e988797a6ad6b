#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/charts.h"
#include "analysis/page/page_view.h"
#include "core/result.h"
#include "core/text.h"
#include "vkpool/device.h"

namespace vkpool {

/// Charts are drawn for this many traces, and tables for all.
inline constexpr size_t kMostChartedTraces = 40;

/// One trace's charts, with an entry for each of its results.
struct RunCharts {
  TraceCharts trace;
  std::vector<PolicyCharts> policies;
};

/// The results of some policies on one trace.
struct TraceRun {
  std::string name;
  /// The file as the user named it.
  std::string path;
  uint64_t requests = 0;
  uint64_t peak_live_bytes = 0;
  bool has_shapes = false;
  std::vector<Result> results;
  Runtime runtime = Runtime::other;
  /// The options that another command needs to read the file in the same way, each after a space.
  std::string read_with{};
  /// Each set of charts is present only if that output will be written.
  std::shared_ptr<PageView> page;
  std::optional<RunCharts> sparklines;
  std::optional<RunCharts> timeline;

  /// The file and its options, as a command line would have them.
  std::string words() const { return file_word(path) + read_with; }
  /// The least footprint that any policy could have. Lazily allocated memory is in none.
  uint64_t floor_bytes() const {
    for (const Result& result : results) {
      if (result.lazy_bytes > 0 && !result.failure) return result.figures.peak_live_bytes;
    }
    return peak_live_bytes;
  }
  /// Returns the result of a plan that finished, or null if there is none.
  const Result* offline_plan() const {
    const auto found = std::ranges::find_if(
        results, [](const Result& result) { return result.plan && !result.failure; });
    return found == results.end() ? nullptr : &*found;
  }
  /// Returns the result of the program's own allocator, which `compare` and `profile` put last.
  const Result* recorded() const {
    return !results.empty() && !results.back().placed ? &results.back() : nullptr;
  }
};

struct RunReport {
  DeviceInfo device;
  /// This is filled only if the results come from several devices.
  std::vector<DeviceInfo> other_devices;
  std::vector<TraceRun> traces;
  /// A message for each trace that could not be used.
  std::vector<std::string> errors;
};

}  // namespace vkpool
