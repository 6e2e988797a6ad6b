#pragma once

#include <string>
#include <vector>

#include "run/options.h"

namespace vkpool {

struct RecordRequest {
  /// The program and its arguments.
  std::vector<std::string> command;
  std::string output;
  std::string layer_manifest;
  bool stacks = false;
  /// The recording is closed after this many marks, and the program is ended. 0 is no limit.
  uint64_t frames = 0;
};

struct RecordOutcome {
  /// The recorded program's exit code, as a shell reports it. It is 0 if `frames` ended the
  /// program.
  int exit_code = 0;
  /// Says why the recording could not be finished. It is empty if it was.
  std::string error;
};

RecordOutcome run_record(const RecordRequest& request, Observer& observer);

}  // namespace vkpool
