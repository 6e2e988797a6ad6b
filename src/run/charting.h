#pragma once

#include "analysis/run.h"
#include "run/options.h"

namespace vkpool {

/// A run with no results yet. Its live peak takes a pass over the trace, and is left to the caller.
TraceRun run_without_peak(const Trace& trace, size_t policies);

/// Gathers what a page explores and what a timeline draws, if the options ask for them.
class Charting {
 public:
  /// A page has a view for each trace on each device.
  Charting(const RunOptions& options, size_t traces, size_t policies, size_t devices = 1);

  /// Whether the trace of this file has charts, so that its replays need a log.
  bool wanted(size_t file) const { return options_.for_timeline || has_page(file); }
  /// A run with room for each policy's result and charts. Without an `index` it has no charts. The
  /// index must last until every policy has been added.
  TraceRun begin(size_t file, const Trace& trace, const TraceIndex* index, size_t policies,
                 PageView::Setup setup) const;
  /// Charts a result that is already in `run`. Safe to call for different policies at once.
  static void add(TraceRun& run, size_t policy, const TraceIndex& index, ReplayLog log,
                  PageView::Replay marks = {});

  /// The setup of a view that `vkpool profile` can reproduce from the trace's file.
  PageView::Setup for_file(const Trace& trace) const;

 private:
  bool has_page(size_t file) const { return options_.for_page && file < kMostChartedTraces; }

  const RunOptions& options_;
  size_t views_;
  Detail timeline_detail_;
};

}  // namespace vkpool
