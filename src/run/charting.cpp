#include "run/charting.h"

#include <algorithm>

#include "run/setup.h"

namespace vkpool {

Charting::Charting(const RunOptions& options, size_t traces, size_t policies, size_t devices)
    : options_(options),
      views_(std::min(traces, kMostChartedTraces) * devices),
      timeline_detail_(Detail::for_timeline(traces, policies)) {}

PageView::Setup Charting::for_file(const Trace& trace) const {
  return {.command = "vkpool profile " +
                     words_to_read(trace.path == "stdin" ? "-" : trace.path, options_)};
}

TraceRun run_without_peak(const Trace& trace, size_t policies) {
  return {trace.name,
          trace.path,
          trace.requests.size(),
          0,
          trace.has_shapes(),
          std::vector<Result>(policies),
          trace.runtime()};
}

TraceRun Charting::begin(size_t file, const Trace& trace, const TraceIndex* index, size_t policies,
                         PageView::Setup setup) const {
  TraceRun run = run_without_peak(trace, policies);
  run.peak_live_bytes = trace.peak_live_bytes();
  run.read_with = options_to_read(options_);
  if (index == nullptr) return run;
  if (has_page(file) && run.requests > 0) {
    setup.views = views_;
    setup.replays += policies;
    run.page = std::make_shared<PageView>(*index, std::move(setup));
  }
  if (options_.for_timeline)
    run.timeline = {chart_trace(*index, timeline_detail_), std::vector<PolicyCharts>(policies)};
  return run;
}

void Charting::add(TraceRun& run, size_t policy, const TraceIndex& index, ReplayLog log,
                   PageView::Replay marks) {
  const Result& result = run.results[policy];
  for (std::optional<RunCharts>* each : {&run.sparklines, &run.timeline}) {
    std::optional<RunCharts>& charts = *each;
    if (!charts) continue;
    const uint32_t end = result.failure ? result.failed_event + 1 : charts->trace.events;
    charts->policies[policy] = chart_policy(index, charts->trace, log, end);
  }
  if (!run.page) return;
  marks.result = result;
  run.page->add(policy, std::move(marks), std::move(log));
}

}  // namespace vkpool
