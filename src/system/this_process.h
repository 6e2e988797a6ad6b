#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>

namespace vkpool {

/// Call this first in `main`. Standard streams then carry bytes unchanged, a write past
/// `ulimit -f` fails like any other, and Ctrl-C gives exit code 130.
void prepare_process();

/// The running program's own file.
std::filesystem::path own_path();
/// How a user would name this program in a command, given the first of its arguments.
std::string own_command(const std::string& typed);

/// From now on, what others print goes to standard error.
void divert_output();
/// Where our own output goes.
std::FILE* standard_output();

/// A crash or an exit before `allow_exit` then fails with a pointer to `check-policy`.
void blame_plugins();
void allow_exit();
inline constexpr std::string_view kPluginBlame =
    "vkpool: error: the process ended early while a plugin was loaded; `vkpool check-policy` can "
    "find a fault in it\n";

/// A crash then leaves no core dump and opens no window.
void crash_quietly();

/// While it lives, a first Ctrl-C is only noted.
class InterruptWatch {
 public:
  InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch();

  static bool interrupted();
};

}  // namespace vkpool
