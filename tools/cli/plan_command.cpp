#include <filesystem>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/path.h"
#include "report/plan_report.h"

namespace vkpool {

ExitCode plan_command(const Arguments& arguments) {
  PlanReport report;
  const Output output(
      arguments.output,
      {.document = [&](Medium medium) { return plan_document(report, medium); },
       .json = [&] { return plan_json(report); },
       .csv = [&] { return plan_csv(report); },
       .html =
           [&] { return render_page("plan", report.name, plan_document(report, Medium::page)); },
       .header =
           [&] {
             return plan_header(report,
                                Path(arguments.output.file.value_or("plan")).stem().string());
           }});
  PlanRequest request = arguments.plan;
  request.will_be_written = output.format() != Format::text && output.format() != Format::markdown;
  report = on_console(
      [&](Observer& console) { return run_plan(arguments.run_for(output), request, console); });

  // These two formats cannot say that their offsets are not to be used.
  const bool only_offsets = output.format() == Format::csv || output.format() == Format::header;
  if (report.passed() || !only_offsets) output.write();
  if (!report.passed() && (only_offsets || arguments.output.file))
    print_error(report.message() + (only_offsets ? " No plan was written." : ""));
  // Nor can they show a caveat, so those that bear on the offsets are printed.
  for (const Caveat& caveat : report.caveats()) {
    if (only_offsets && report.passed() && caveat.kind != caveat_kind::kGraphOnly &&
        (caveat.kind == caveat_kind::kOutlivesPhase || report.initializer_bytes))
      print_warning(caveat.text);
  }
  return report.passed() ? kExitOk : kExitFailed;
}

}  // namespace vkpool
