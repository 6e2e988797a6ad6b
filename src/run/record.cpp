#include "run/record.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/error.h"
#include "core/path.h"
#include "core/text.h"
#include "system/environment.h"
#include "system/files.h"
#include "system/host.h"
#include "system/layer_search.h"
#include "system/locks.h"
#include "system/process.h"
#include "trace/recording.h"
#include "trace/summary.h"
#include "trace/trace_writer.h"

namespace vkpool {
namespace {

namespace fs = std::filesystem;

void enable_layer(const RecordRequest& request, const ScratchFile& states, Observer& observer) {
  set_environment(kTraceVariable, final_target(request.output).string());
  set_environment(kTraceStatesVariable, states.path());
  set_environment(kRecorderVariable, std::to_string(own_process_id()));
  set_environment(kFramesVariable, std::to_string(request.frames));
  set_environment(kStacksVariable, request.stacks ? "1" : "0");
  put_first("VK_INSTANCE_LAYERS", kLayerName);
  if (const auto warning = offer_layer(request.layer_manifest)) observer.warn(*warning);
}

/// One file that the layer wrote, in its final form.
struct Recorded {
  std::string contents;
  std::string summary;
  uint64_t requests = 0;
  bool empty = true;
  bool cut_short = false;
};

std::vector<TraceState> read_states(const ScratchFile& states) {
  std::ifstream file(Path(states.path()).c_str(), std::ios::binary);
  std::vector<TraceState> all;
  for (char state = 0; file.get(state);) all.push_back(static_cast<TraceState>(state));
  return all;
}

/// A process that leaves by _exit runs no code of the layer's, so its trace is closed here.
Recorded tidy(const std::string& file, const std::string& output, TraceState state, bool ended_well,
              Observer& observer) {
  TraceWriter writer(/*anonymize=*/false);
  Trace trace = load_trace(
      file, {.close_recording = ended_well && state != TraceState::failed, .copy = &writer});
  trace.name.clear();
  if (trace.closed_by_reader && state == TraceState::by_descendant) {
    trace.caveats.push_back(
        {caveat_kind::kUnseenExit,
         "The program ended well, but the process that it started for the GPU left without closing "
         "its device. If that process crashed, the real peak may be higher."});
  }
  if (state == TraceState::complete && trace.has_guessed_marks) {
    trace.caveats.push_back(
        {caveat_kind::kStoppedEarly,
         "--frames counted waits or submits, which may still have been part of loading. If so, the "
         "real peak is higher, and what looks like a leak is the load. Record more to be sure."});
  }
  for (const Caveat& caveat : trace.caveats) {
    if (caveat.kind == caveat_kind::kUnseenExit || caveat.kind == caveat_kind::kStoppedEarly)
      observer.warn(caveat.text);
  }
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

void explain_emptiness(uint64_t files, Observer& observer) {
  observer.warn(files > 0
                    ? "nothing was recorded: the program opened a Vulkan device, but bound no "
                      "buffer or image to memory of its own"
                    : "nothing was recorded: no Vulkan device was opened under the layer. The "
                      "program may use another API (CUDA, OpenGL) or have found no "
                      "driver; it may be 32-bit, setuid, in a container or sandbox, have cleared "
                      "its environment, or have left the work to a process that starts after it "
                      "ends. VK_LOADER_DEBUG=layer shows what the loader does");
}

/// The busiest recording takes the name that was asked for, and the others are numbered.
void finish_recordings(const std::string& output, const ScratchFile& states, bool ended_well,
                       Observer& observer) {
  const std::string first = final_target(output).string();
  std::vector<Recorded> recordings;
  for (uint64_t number = 1; number <= fs::file_size(Path(states.path())); ++number) {
    const std::string file = numbered_trace_path(first, number);
    if (read_states(states).at(number - 1) == TraceState::not_created) {
      recordings.push_back(no_events(output));
      recordings.back().summary += ", because the program could not create the file";
      recordings.back().cut_short = true;
      continue;
    }
    wait_until_unlocked(file, [&] {
      observer.note(fmt::format("waiting for the process that is still writing {}", file));
    });
    std::error_code missing;
    // A process that was killed at once leaves no header.
    if (fs::file_size(Path(file), missing) == 0 || missing) {
      recordings.push_back(no_events(output));
    } else {
      recordings.push_back(
          tidy(file, output, read_states(states).at(number - 1), ended_well, observer));
    }
  }
  const uint64_t files = recordings.size();
  for (uint64_t stale = std::max<uint64_t>(files, 1) + 1;
       fs::remove(Path(numbered_trace_path(first, stale)));)
    ++stale;
  std::ranges::stable_sort(recordings, std::greater(), [](const Recorded& each) {
    return std::pair(each.requests, !each.empty);
  });
  // An earlier trace must not be left to pass for this run's.
  if (recordings.empty()) recordings.push_back(no_events(output));

  for (uint64_t number = 1; number <= recordings.size(); ++number) {
    const Recorded& recorded = recordings[number - 1];
    const std::string file =
        numbered_trace_path(fs::is_symlink(Path(output)) ? first : output, number);
    if (number > 1 && recorded.empty) {
      fs::remove(Path(file));
      continue;
    }
    write_whole_file(file, recorded.contents);
    observer.note(fmt::format("wrote {}: {}", file, recorded.summary));
  }
  if (recordings.front().requests == 0 && !recordings.front().cut_short)
    explain_emptiness(files, observer);
}

}  // namespace

RecordOutcome run_record(const RecordRequest& request, Observer& observer) {
  const std::string& output = request.output;
  if (output == "-" || is_stream(output) || fs::is_directory(Path(output)))
    fail("a recording needs a regular file, not {}", quote(output));
  const NameClaim claim(output);
  const ScratchFile states;
  const auto is_complete = [&] {
    return std::ranges::count(read_states(states), TraceState::complete) > 0;
  };
  enable_layer(request, states, observer);
  Ending ending =
      run_program(request.command, request.frames == 0 ? nullptr : std::function(is_complete));
  const bool ended_well = ending.exit_code == 0;
  if (is_complete()) ending = {};
  if (!ending.signal.empty())
    observer.warn(fmt::format("{} was ended by {}: {}", request.command.front(),
                              kIsWindows ? "an exception" : "a signal", ending.signal));
  try {
    finish_recordings(output, states, ended_well, observer);
  } catch (const InputError& error) {
    return {ending.exit_code, error.what()};
  }
  return {ending.exit_code};
}

}  // namespace vkpool
