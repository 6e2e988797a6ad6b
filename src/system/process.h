#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace vkpool {

struct Ending {
  /// As a shell reports it: 128 more than the number of a fatal signal.
  int exit_code = 0;
  /// Names the fatal signal, such as "Segmentation fault". It is empty after a normal exit.
  std::string signal;
};

/// Runs a program from the path with these variables added, on our own standard streams, and waits
/// for it. Ctrl-C and a request to stop reach the program and leave us running. Once `is_done`
/// returns true, the program is asked to end, and then killed. Throws an InputError if it cannot be
/// started.
Ending run_program(const std::vector<std::string>& command,
                   const std::map<std::string, std::string>& variables,
                   const std::function<bool()>& is_done = {});

struct Isolated {
  bool returned = false;
  /// Holds what the work returned, or else a description of how it ended.
  std::string text;
};

/// Runs `work` in a copy of this process, so that a crash or a hang in it is only a message.
Isolated run_isolated(const std::function<std::string()>& work, unsigned seconds);

/// For a process that is about to run a plugin. From now on, what others print goes to standard
/// error, and a crash or an exit before `allow_exit` fails with a pointer to `check-policy`.
void guard_against_plugins();
void allow_exit();
/// Where our own output goes.
std::FILE* standard_output();

/// A write past `ulimit -f` then fails like any other, and does not end the process.
void report_file_size_limit_as_error();

/// While it lives, a first Ctrl-C is only noted.
class InterruptWatch {
 public:
  InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch();

  static bool interrupted();

 private:
  void (*before_)(int);
};

/// Waits until no process has a lock on the file, if it exists. Calls `announce` before any wait.
void wait_until_unlocked(const std::string& path, const std::function<void()>& announce);

uint64_t own_process_id();
/// The running program's own file.
std::filesystem::path own_path();

/// An empty file that is deleted when this object is destroyed.
class ScratchFile {
 public:
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace vkpool
