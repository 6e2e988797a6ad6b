#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advice/comparison.h"
#include "analysis/run.h"
#include "render/document.h"

// The data of a page's charts.

namespace vkpool {

/// How an explorer looks before anything is picked.
struct Opening {
  /// The two replays that are side by side. By default they are the first that failed or broke a
  /// limit, or else the first with placements, and another.
  std::optional<size_t> policy;
  std::optional<size_t> versus;
  /// A plan leads with its offsets, and lists every request instead of the live ones.
  bool is_plan = false;
};

/// A `Pick` selects the view by its `name`, which no other view on the page may have.
Chart explorer_chart(const std::string& name, const PageView& view, const Opening& opening = {});

/// Footprint against reuse.
struct Scatter {
  struct Point {
    /// The policy, as for `-p`.
    std::string policy;
    /// What the chart writes beside the point, which may be nothing.
    std::string label;
    double bytes = 0;
    double reuse = 0;
    bool is_unbeaten = false;
    bool is_recommended = false;
    /// True for the program's own allocator, which no option names.
    bool is_yours = false;
  };

  /// Of points in one place, the first gives the place its name.
  std::vector<Point> points;
  double floor_bytes = 0;
  double wanted_reuse = 0;
  std::string bytes_title = "footprint";
  std::string reuse_title = "reuse";
  /// True if the axes cover only the points, and do not start at zero.
  bool is_close_up = false;
};

Scatter scatter_of(const TraceRun& run);
Scatter scatter_of(const Comparison& comparison);
Chart scatter_chart(const Scatter& scatter);

/// Returns the name of the one trace, or the number of traces.
std::string subject_of(const RunReport& report);

}  // namespace vkpool
