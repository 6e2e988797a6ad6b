#pragma once

#include "analysis/run.h"
#include "run/options.h"

namespace vkpool {

/// Gathers the charts for a page and for a timeline, if the options ask for them.
class Charting {
 public:
  Charting(const RunOptions& options, size_t traces, size_t policies);

  /// Whether the trace of this file has charts, so that its replays need a log.
  bool wanted(size_t file) const { return timeline_ || has_page(file); }
  /// A run with room for each policy's result and charts. Without an `index` it has no charts.
  TraceRun begin(size_t file, const Trace& trace, const TraceIndex* index, size_t policies) const;
  /// Charts a result that is already in `run`. Safe to call for different policies at once.
  static void add(TraceRun& run, size_t policy, const TraceIndex& index, const ReplayLog& log);

  /// For a profile: the page also stacks the live bytes by tag.
  void stack_tags() { page_detail_.by_tag = true; }
  /// For a profile in text: keeps only what a sparkline needs.
  void gather_sparklines() {
    page_ = true;
    page_detail_ = {.samples = 600, .phases = 1};
  }

 private:
  bool has_page(size_t file) const;

  bool page_;
  bool timeline_;
  Detail page_detail_;
  Detail timeline_detail_;
};

}  // namespace vkpool
