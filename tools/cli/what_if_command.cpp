#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "report/what_if_report.h"
#include "trace/summary.h"
#include "trace/trace_events.h"
#include "trace/trace_writer.h"

namespace vkpool {
namespace {

void save_trace(const Trace& trace, const std::string& file) {
  TraceWriter writer(/*anonymize=*/false);
  restate_events(trace, writer);
  write_output(file, std::move(writer).finish(trace, file));
  if (!is_standard_output(file))
    print_note(fmt::format("wrote {}: {}", file, describe_contents(trace)));
}

}  // namespace

ExitCode what_if_command(const Arguments& arguments) {
  const std::optional<std::string>& save = arguments.saved_trace;
  if (save) require_trace_file_name(*save);
  std::optional<WhatIfReport> report;
  const auto document = [&](Medium medium) { return what_if_document(report.value(), medium); };
  const Output output(arguments.output, {.document = document,
                                         .json = [&] { return what_if_json(report.value()); },
                                         .csv = [&] { return what_if_csv(report.value()); },
                                         .html =
                                             [&] {
                                               return render_page("what-if",
                                                                  report.value().before.trace->name,
                                                                  document(Medium::page));
                                             },
                                         .most_markdown_bytes = kMostCommentBytes});
  const WhatIfReport& done = report.emplace(on_console([&](Observer& console) {
    return run_what_if(arguments.run_for(output), arguments.what_if, console);
  }));
  if (save) save_trace(*done.after.trace, *save);
  // A trace on standard output is for another command to read, so no report may follow it.
  if (!save || !is_standard_output(*save) || arguments.output.file) output.write();
  const bool is_untrustworthy = std::ranges::any_of(done.pairs(), [](const ResultPair& pair) {
    return pair.before.untrustworthy() || pair.after.untrustworthy();
  });
  return is_untrustworthy ? kExitFailed : kExitOk;
}

}  // namespace vkpool
