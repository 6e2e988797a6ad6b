#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Other programs. Each function throws an InputError if the program cannot be started.

namespace vkpool {

struct Ending {
  /// As a shell reports it: on Linux, 128 more than the number of a fatal signal.
  int exit_code = 0;
  /// Names the fatal signal or exception, such as "Segmentation fault". It is empty after a normal
  /// exit.
  std::string signal;
};

/// Runs a program from the path on our own standard streams, and waits for it. Ctrl-C and a request
/// to stop reach the program and leave us running. Once `is_done` returns true, the program is
/// ended.
Ending run_program(const std::vector<std::string>& command,
                   const std::function<bool()>& is_done = {});

struct Filtered {
  Ending ending;
  /// What the program wrote to its standard error.
  std::string messages;
};

/// Runs a program whose standard output goes to `output_file`. Its standard input is what
/// `next_piece` gives until that is empty. Any thread may call this.
Filtered run_filter(const std::vector<std::string>& command, const std::string& output_file,
                    const std::function<std::string_view()>& next_piece);

}  // namespace vkpool
