#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "report/profile_report.h"
#include "report/timeline.h"
#include "run/profile.h"

namespace vkpool {

ExitCode profile_command(const Arguments& arguments) {
  std::optional<ProfileReport> report;
  const auto document = [&](Medium medium) { return profile_document(report.value(), medium); };
  const Output output(arguments.output, {.document = document,
                                         .json = [&] { return profile_json(report.value()); },
                                         .csv = [&] { return profile_csv(report.value()); },
                                         .html =
                                             [&] {
                                               return render_page("profile",
                                                                  report.value().source->name,
                                                                  document(Medium::page));
                                             },
                                         .most_markdown_bytes = kMostCommentBytes});
  const RunReport& run =
      report
          .emplace(on_console([&](Observer& console) {
            return run_profile(arguments.run_for(output), arguments.profile, console);
          }))
          .run;
  output.write();
  if (arguments.timeline) write_output(*arguments.timeline, render_timeline(run));
  return std::ranges::any_of(run.traces.front().results, &Result::untrustworthy) ? kExitFailed
                                                                                 : kExitOk;
}

}  // namespace vkpool
