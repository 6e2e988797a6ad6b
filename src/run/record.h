#pragma once

#include <string>
#include <vector>

#include "run/options.h"

namespace vkpool {

struct RecordRequest {
  /// The program and its arguments.
  std::vector<std::string> command;
  std::string output;
  /// The folder with the recording layer's manifest.
  std::string layer_folder;
  bool stacks = false;
};

struct RecordOutcome {
  /// The recorded program's exit code, as a shell reports it.
  int exit_code = 0;
  /// Says why the recording could not be finished. It is empty if it was.
  std::string error;
};

RecordOutcome run_record(const RecordRequest& request, Observer& observer);

}  // namespace vkpool
