#include <filesystem>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/files.h"
#include "core/error.h"
#include "run/record.h"
#include "system/files.h"
#include "system/this_process.h"
#include "trace/trace_writer.h"

namespace vkpool {
namespace {

namespace fs = std::filesystem;

std::string find_layer_manifest() {
#ifdef VKPOOL_INSTALLED_LAYER
  const fs::path here = own_path().parent_path();
  const fs::path installed = final_target(here / VKPOOL_INSTALLED_LAYER);
  for (const fs::path& folder : {here / "layer", installed}) {
    const fs::path manifest = folder / "VkLayer_vkpool_record.json";
    if (fs::exists(manifest)) return manifest.string();
  }
  fail("the recording layer is in neither {} nor {}; build or install vkpool whole",
       (here / "layer").string(), installed.string());
#else
  fail("this vkpool is the simulator alone, and cannot record; build it with -DVKPOOL_VULKAN=ON");
#endif
}

}  // namespace

ExitCode record_command(const Arguments& arguments) {
  if (arguments.command.empty())
    fail("name the program after --, as in: vkpool record -o trace.json -- ./game --level 1");
  const std::string output = arguments.output.file.value_or("trace.json");
  require_trace_file_name(output);
  // The check is repeated here, because the name may be the default.
  require_separate_files({.command = arguments.command, .output = {.file = output}},
                         /*writes_trace=*/true);
  const RecordOutcome outcome = on_console([&](Observer& console) {
    return run_record(
        {arguments.command, output, find_layer_manifest(), arguments.stacks, arguments.frames},
        console);
  });
  if (!outcome.error.empty()) print_error(outcome.error);
  if (!outcome.error.empty() && outcome.exit_code == 0) return kExitBadInput;
  return static_cast<ExitCode>(outcome.exit_code);
}

}  // namespace vkpool
