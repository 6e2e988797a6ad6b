#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/output.h"
#include "cli/target.h"
#include "core/limits.h"
#include "engine/replay.h"
#include "trace/load.h"

namespace vkpool {

enum ExitCode : int { kExitOk = 0, kExitFailed = 1, kExitBadInput = 2, kExitNoDevice = 3 };

/// Everything that can be given on a command line. An option means the same in every command.
struct Arguments {
  std::vector<std::string> traces;
  LoadOptions load;
  bool half_precision = false;

  std::vector<std::string> policies;
  TargetOptions target;
  ReplayOptions replay;

  std::optional<uint64_t> jobs;

  Limits limits;

  std::optional<uint64_t> at;
  std::optional<uint64_t> top;
  OutputOptions output;
  std::optional<std::string> timeline;
};

// Each throws an InputError or a DeviceError.
ExitCode replay_command(const Arguments& arguments);
ExitCode compare_command(const Arguments& arguments);
ExitCode profile_command(const Arguments& arguments);
ExitCode devices_command(const Arguments& arguments);
ExitCode policies_command(const Arguments& arguments);

/// Parses the arguments and runs the command they name.
ExitCode run_command_line(int argc, char** argv);

}  // namespace vkpool
