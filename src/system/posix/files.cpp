#include "system/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "core/error.h"
#include "core/text.h"
#include "system/environment.h"
#include "system/writing.h"

namespace vkpool {
namespace {

namespace fs = std::filesystem;

/// Closes `file` either way.
WriteError write_and_close(int file, std::string_view contents, bool to_disk) {
  WriteError cause;
  while (!contents.empty() && !cause) {
    const ssize_t written = ::write(file, contents.data(), contents.size());
    if (written >= 0) {
      contents.remove_prefix(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      cause = last_system_error();
    }
  }
  if (!cause && to_disk && ::fsync(file) != 0) cause = last_system_error();
  if (::close(file) != 0 && !cause) cause = last_system_error();
  return cause;
}

/// Holds back Ctrl-C and its kin, so that no temporary file is left behind.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) sigaddset(&held, signal);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

bool is_stream(const Path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || fs::equivalent(path, "/dev/stdout", ignored) ||
         fs::equivalent(path, "/dev/stderr", ignored);
}

WriteError check_permission(const Path& path) {
  std::error_code ignored;
  const int needed = fs::is_directory(path, ignored) ? W_OK | X_OK : W_OK;
  return ::access(path.c_str(), needed) == 0 ? WriteError() : last_system_error();
}

WriteError append_bytes(const Path& path, std::string_view contents) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  return file < 0 ? last_system_error() : write_and_close(file, contents, false);
}

WriteError replace_through(const Path& draft, const Path& target, std::string_view contents) {
  const SignalsHeld held;
  const int file = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return last_system_error();
  struct stat old {};
  if (::stat(target.c_str(), &old) == 0) ::fchmod(file, old.st_mode & 0777);

  WriteError cause = write_and_close(file, contents, true);
  if (!cause && ::rename(draft.c_str(), target.c_str()) != 0) cause = last_system_error();
  if (cause) ::unlink(draft.c_str());
  return cause;
}

std::FILE* open_to_read(const std::string& path) { return std::fopen(path.c_str(), "rb"); }

bool is_standard_input(const Path& path) {
  std::error_code missing;
  return fs::equivalent(path, "/dev/stdin", missing);
}

ScratchFile::ScratchFile()
    : path_(fs::absolute(environment("TMPDIR").value_or("/tmp") + "/vkpool-XXXXXX")) {
  const int file = ::mkstemp(path_.data());
  if (file < 0) fail("cannot make {}: {}; check TMPDIR", printable(path_), last_system_error());
  ::close(file);
}

}  // namespace vkpool
