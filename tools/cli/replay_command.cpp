#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "report/charts.h"
#include "report/run_report.h"
#include "report/timeline.h"
#include "run/replay.h"

namespace vkpool {

ExitCode replay_command(const Arguments& arguments) {
  RunReport report;
  const Output output(arguments.output,
                      {.document = [&](Medium medium) { return replay_document(report, medium); },
                       .json = [&] { return run_json(report); },
                       .csv = [&] { return run_csv(report); },
                       .html =
                           [&] {
                             return render_page("replay", subject_of(report),
                                                replay_document(report, Medium::page));
                           }});
  report = on_console([&](Observer& console) {
    return run_replay(arguments.run_for(output), {arguments.half_precision, arguments.limits},
                      console);
  });
  output.write();
  if (arguments.timeline) write_output(*arguments.timeline, render_timeline(report));

  const auto fails = [&](const Result& result) {
    // For a policy that nobody asked for, running out of memory is only a finding.
    return result.untrustworthy() || !result.broken_limits.empty() ||
           (result.failure && !arguments.run.policies.empty());
  };
  const bool failed = std::ranges::any_of(report.traces, [&](const TraceRun& trace) {
    return std::ranges::any_of(trace.results, fails);
  });
  return failed ? kExitFailed : kExitOk;
}

}  // namespace vkpool
