#include <algorithm>
#include <filesystem>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/files.h"
#include "core/error.h"
#include "core/process.h"
#include "core/system.h"
#include "core/text.h"
#include "report/trace_summary.h"
#include "trace/recording.h"
#include "trace/trace_writer.h"

namespace vkpool {
namespace {

namespace fs = std::filesystem;

std::string find_layer_folder() {
  const fs::path here = own_path().parent_path();
  const fs::path installed = (here / VKPOOL_INSTALLED_LAYER).lexically_normal();
  for (const fs::path& folder : {here / "layer", installed}) {
    if (fs::exists(folder / "VkLayer_vkpool_record.json")) return folder;
  }
  fail("the recording layer is in neither {} nor {}; build or install vkpool whole",
       (here / "layer").string(), installed.string());
}

std::map<std::string, std::string> layer_variables(const std::string& output,
                                                   const ScratchFile& counter, bool stacks) {
  std::map<std::string, std::string> variables{{kTraceVariable, final_target(output)},
                                               {kTraceCountVariable, counter.path()},
                                               {kStacksVariable, stacks ? "1" : "0"}};
  const auto put_first = [&](const char* name, const std::string& value) {
    const auto others = environment(name);
    variables[name] = others ? value + ':' + *others : value;
  };
  // The loader ignores the additions when the whole search path is set.
  put_first(environment("VK_LAYER_PATH") ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH",
            find_layer_folder());
  put_first("VK_INSTANCE_LAYERS", kLayerName);
  return variables;
}

/// One file that the layer wrote, in its final form.
struct Recorded {
  std::string contents;
  std::string summary;
  uint64_t requests = 0;
  bool empty = true;
  bool cut_short = false;
};

Recorded tidy(const std::string& file, const std::string& output) {
  TraceWriter writer(/*anonymize=*/false);
  Trace trace = load_trace(file, {.copy = &writer});
  trace.name.clear();
  const auto source = trace.meta.find("source");
  return {std::move(writer).finish(trace, output),
          fmt::format("{}{}{}", describe_contents(trace),
                      source == trace.meta.end() ? "" : "; from " + source->second,
                      trace.cut_short ? "; cut short: its process crashed, was killed or called "
                                        "exec, or the file could not be written"
                                      : ""),
          trace.requests.size(), trace.requests.empty() && trace.reservations.empty(),
          trace.cut_short};
}

Recorded no_events(const std::string& output) {
  return {TraceWriter(/*anonymize=*/false).finish({}, output), "no events"};
}

void explain_emptiness(uint64_t files) {
  print_warning(files > 0
                    ? "nothing was recorded: the program opened a Vulkan device, but bound no "
                      "buffer or image to memory of its own"
                    : "nothing was recorded: no Vulkan device was opened under the layer. The "
                      "program may use another API (CUDA, OpenGL) or have found no "
                      "driver; it may be 32-bit, setuid, in a container or sandbox, have cleared "
                      "its environment, or have left the work to a process that starts after it "
                      "ends. VK_LOADER_DEBUG=layer shows what the loader does");
}

/// The busiest takes the name that was asked for, and the others are numbered.
void finish_recordings(const std::string& output, const ScratchFile& counter) {
  const std::string first = final_target(output);
  std::vector<Recorded> recordings;
  for (uint64_t number = 1; number <= fs::file_size(counter.path()); ++number) {
    const std::string file = numbered_trace_path(first, number);
    wait_until_unlocked(file, [&] {
      print_note(fmt::format("waiting for the process that is still writing {}", file));
    });
    std::error_code missing;
    // A process that was killed at once leaves no header.
    if (fs::file_size(file, missing) == 0 || missing) {
      recordings.push_back(no_events(output));
    } else {
      recordings.push_back(tidy(file, output));
    }
  }
  const uint64_t files = recordings.size();
  for (uint64_t stale = std::max<uint64_t>(files, 1) + 1;
       fs::remove(numbered_trace_path(first, stale));)
    ++stale;
  std::ranges::stable_sort(recordings, std::greater(), [](const Recorded& each) {
    return std::pair(each.requests, !each.empty);
  });
  // An earlier trace must not be left to pass for this run's.
  if (recordings.empty()) recordings.push_back(no_events(output));

  for (uint64_t number = 1; number <= recordings.size(); ++number) {
    const Recorded& recorded = recordings[number - 1];
    const std::string file = numbered_trace_path(fs::is_symlink(output) ? first : output, number);
    if (number > 1 && recorded.empty) {
      fs::remove(file);
      continue;
    }
    write_whole_file(file, recorded.contents);
    print_note(fmt::format("wrote {}: {}", file, recorded.summary));
  }
  if (recordings.front().requests == 0 && !recordings.front().cut_short) explain_emptiness(files);
}

}  // namespace

ExitCode record_command(const Arguments& arguments) {
  if (arguments.command.empty())
    fail("name the program after --, as in: vkpool record -o trace.json -- ./game --level 1");
  const std::string output = arguments.output.file.value_or("trace.json");
  require_trace_file_name(output);
  // Again, because the name may be the default.
  require_separate_files({.command = arguments.command, .output = {.file = output}},
                         /*writes_trace=*/true);
  if (output == "-" || (fs::exists(output) && !fs::is_regular_file(output)))
    fail("a recording needs a regular file, not {}", quote(output));

  const NameClaim claim(output);
  const ScratchFile counter;
  const Ending ending =
      run_program(arguments.command, layer_variables(output, counter, arguments.stacks));
  if (!ending.signal.empty())
    print_warning(
        fmt::format("{} was ended by a signal: {}", arguments.command.front(), ending.signal));
  try {
    finish_recordings(output, counter);
  } catch (const InputError& error) {
    if (ending.exit_code == 0) throw;
    print_error(error.what());
  }
  return static_cast<ExitCode>(ending.exit_code);
}

}  // namespace vkpool
