#include "run/charting.h"

#include <algorithm>

namespace vkpool {

Charting::Charting(const RunOptions& options, size_t traces, size_t policies)
    : page_(options.for_page),
      timeline_(options.for_timeline),
      page_detail_(Detail::for_page(std::min(traces, kMostChartedTraces), policies)),
      timeline_detail_(Detail::for_timeline(traces, policies)) {}

bool Charting::has_page(size_t file) const { return page_ && file < kMostChartedTraces; }

TraceRun Charting::begin(size_t file, const Trace& trace, const TraceIndex* index,
                         size_t policies) const {
  TraceRun run{trace.name,
               trace.path,
               trace.requests.size(),
               trace.peak_live_bytes(),
               trace.has_shapes(),
               std::vector<Result>(policies),
               trace.runtime()};
  if (index == nullptr) return run;
  const std::vector<PolicyCharts> blank(policies);
  if (has_page(file)) run.page = {chart_trace(*index, page_detail_), blank};
  if (timeline_) run.timeline = {chart_trace(*index, timeline_detail_), blank};
  return run;
}

void Charting::add(TraceRun& run, size_t policy, const TraceIndex& index, const ReplayLog& log) {
  const Result& result = run.results[policy];
  for (std::optional<RunCharts>* each : {&run.page, &run.timeline}) {
    std::optional<RunCharts>& charts = *each;
    if (!charts) continue;
    const uint32_t end = result.failure ? result.failed_event + 1 : charts->trace.events;
    charts->policies[policy] = chart_policy(index, charts->trace, log, end);
  }
}

}  // namespace vkpool
