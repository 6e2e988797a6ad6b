#include "report/timeline.h"

#include <fmt/format.h>

#include "results/result_json.h"

namespace vkpool {
namespace {

/// Each trace, and each policy on it, is a process.
class TimelineWriter {
 public:
  void add_trace(const TraceRun& run, const TraceCharts& charts) {
    begin_process(charts.requests.size() < charts.request_count
                      ? fmt::format("{} (the {} largest of {} requests)", run.name,
                                    format_count(charts.requests.size()),
                                    format_count(charts.request_count))
                      : run.name);
    add_counter("live bytes", charts.live, charts.events);
    add("M", "thread_name", 0, {{"args", {{"name", "phases"}}}});
    for (size_t phase = 0; phase < charts.phases.size(); ++phase) {
      const uint32_t start = charts.phases[phase].event;
      const uint32_t end =
          phase + 1 < charts.phases.size() ? charts.phases[phase + 1].event : charts.events;
      add("X", charts.phases[phase].name, start, {{"cat", "phase"}, {"dur", end - start}});
    }
    for (const TraceCharts::Drawn& request : charts.requests) {
      add_span(
          "request", charts.texts[request.tag], request.born, request.ended,
          {{"id", request.id}, {"shape", charts.texts[request.shape]}, {"bytes", request.bytes}});
    }
  }

  void add_policy(const Result& result, const PolicyCharts& charts, uint32_t events) {
    begin_process(fmt::format("{} under {}", result.trace, result.policy));
    add_counter("reserved bytes", charts.reserved,
                result.failure ? result.failed_event + 1 : events);
    for (const PolicyCharts::DrawnBlock& block : charts.blocks) {
      add_span("block", "device allocation", block.acquired, block.released,
               {{"number", block.number}, {"bytes", block.size}});
    }
    if (result.failure) {
      add("i", std::string(to_string(result.status())), result.failed_event,
          {{"s", "p"}, {"args", {{"message", result.failure->message}}}});
    }
  }

  std::string finish() && { return std::string(kTimelineStart) + events_ + "]}\n"; }

 private:
  void add(const char* kind, const std::string& name, uint32_t event, const Json& fields) {
    Json json{{"ph", kind}, {"name", name}, {"pid", process_}, {"tid", process_}, {"ts", event}};
    json.update(fields);
    events_ += (events_.empty() ? "" : ",") + dump_json(json, -1);
  }

  void begin_process(const std::string& name) {
    ++process_;
    add("M", "process_name", 0, {{"args", {{"name", name}}}});
    add("M", "process_sort_index", 0, {{"args", {{"sort_index", process_}}}});
  }

  void add_counter(const char* name, const Series& series, uint32_t end) {
    for (const Sample& sample : series) {
      add("C", name, sample.event, {{"args", {{"bytes", sample.bytes}}}});
    }
    add("C", name, end, {{"args", {{"bytes", series.back().bytes}}}});
  }

  /// Spans overlap without nesting, so each is an asynchronous pair with an id of its own.
  void add_span(const char* category, const std::string& name, uint32_t from, uint32_t to,
                const Json& arguments) {
    const std::string id = fmt::format("{:#x}", ++spans_);
    add("b", name, from, {{"cat", category}, {"id", id}, {"args", arguments}});
    add("e", name, to, {{"cat", category}, {"id", id}});
  }

  std::string events_;
  uint32_t process_ = 0;
  uint64_t spans_ = 0;
};

}  // namespace

std::string render_timeline(const RunReport& report) {
  TimelineWriter writer;
  for (const TraceRun& run : report.traces) {
    if (!run.timeline) continue;
    writer.add_trace(run, run.timeline->trace);
    for (size_t policy = 0; policy < run.results.size(); ++policy) {
      writer.add_policy(run.results[policy], run.timeline->policies[policy],
                        run.timeline->trace.events);
    }
  }
  return std::move(writer).finish();
}

}  // namespace vkpool
