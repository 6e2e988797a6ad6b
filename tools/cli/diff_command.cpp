#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "report/gate_report.h"
#include "run/diff.h"

namespace vkpool {

ExitCode diff_command(const Arguments& arguments) {
  DiffReport report;
  const auto document = [&](Medium medium) { return diff_document(report, medium); };
  const Output output(
      arguments.output,
      {.document = document,
       .json = [&] { return diff_json(report.differences); },
       .html = [&] { return render_page("diff", report.subject, document(Medium::page)); },
       .most_markdown_bytes = kMostCommentBytes});
  report =
      on_console([&](Observer& console) { return run_diff(arguments.run_for(output), console); });
  output.write();
  const bool untrustworthy = std::ranges::any_of(report.differences, [](const Difference& each) {
    return each.before.result.untrustworthy() || each.after.result.untrustworthy();
  });
  return untrustworthy ? kExitFailed : kExitOk;
}

}  // namespace vkpool
