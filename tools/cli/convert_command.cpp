#include "cli/commands.h"
#include "cli/console.h"
#include "core/error.h"
#include "trace/summary.h"
#include "trace/trace_writer.h"

namespace vkpool {

ExitCode convert_command(const Arguments& arguments) {
  const std::vector<std::string> files = expand_folders(arguments.run.traces);
  if (files.size() > 1) fail("convert takes one file, and these are {}", files.size());
  const std::string output = arguments.output.file.value_or("-");
  require_trace_file_name(output);

  TraceWriter writer(arguments.anonymize);
  LoadOptions options = arguments.run.load;
  options.copy = &writer;
  ConsoleObserver console;
  options.progress = console.progress_of_reading(files.front());
  const Trace trace = load_trace(files.front(), options);
  for (const std::string& warning : trace.warnings) print_warning(warning);
  write_output(output, std::move(writer).finish(trace, output));
  if (output != "-") print_note(fmt::format("wrote {}: {}", output, describe_contents(trace)));
  return kExitOk;
}

}  // namespace vkpool
