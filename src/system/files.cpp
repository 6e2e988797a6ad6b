#include "system/files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <random>
#include <system_error>

#include "core/error.h"
#include "core/text.h"

namespace vkpool {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const fs::path& path, std::string_view cause) {
  fail("cannot write {}: {}", printable(path.string()), cause);
}

/// A device, a pipe or the log behind /dev/stdout is appended to: renaming would replace it.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || fs::equivalent(path, "/dev/stdout", ignored) ||
         fs::equivalent(path, "/dev/stderr", ignored);
}

/// Returns the cause of a failure. Closes `file` either way.
std::optional<std::string> write_and_close(int file, std::string_view contents, bool to_disk) {
  std::optional<std::string> cause;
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

fs::path final_target(const fs::path& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path target = fs::absolute(path);
  // Links are followed here, because the standard library stops at a link whose file does not
  // exist.
  for (int links = 0; links < kMostLinks && fs::is_symlink(target, error); ++links)
    target = target.parent_path() / fs::read_symlink(target, error);
  target = fs::weakly_canonical(target, error);
  if (error) fail_to_write(path, error.message());
  return target;
}

void require_writable(const fs::path& path) {
  if (path.empty()) fail("an output file's name is empty");
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail_to_write(path, "it is a folder; name a file in it");
  if (fs::exists(path, ignored) && ::access(path.c_str(), W_OK) != 0) {
    fail_to_write(path, last_system_error());
  }
  if (is_stream(path)) return;
  const fs::path folder = final_target(path).parent_path();
  if (!fs::is_directory(folder, ignored)) fail_to_write(path, "its folder does not exist");
  if (::access(folder.c_str(), W_OK | X_OK) != 0) fail_to_write(path, last_system_error());
}

void append_to_file(const fs::path& path, std::string_view contents) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  const auto cause = file < 0 ? last_system_error() : write_and_close(file, contents, false);
  if (cause) fail_to_write(path, *cause);
}

FolderLock::FolderLock(const fs::path& folder)
    : folder_(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  while (folder_ >= 0 && ::flock(folder_, LOCK_EX) != 0 && errno == EINTR) {
  }
}

FolderLock::~FolderLock() {
  if (folder_ >= 0) ::close(folder_);
}

NameClaim::NameClaim(const fs::path& path) {
  const fs::path target = final_target(path);
  marker_ =
      target.parent_path() / fmt::format(".vkpool-{:x}.lock", fs::hash_value(target.filename()));
  // The folder's lock keeps a marker from being removed between its opening and its locking.
  const FolderLock lock(target.parent_path());
  file_ = ::open(marker_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file_ < 0 || ::flock(file_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  ::close(file_);
  fail_to_write(path, "another vkpool is writing it; wait for that one, or choose another name");
}

NameClaim::~NameClaim() {
  if (file_ < 0) return;
  const FolderLock lock(marker_.parent_path());
  ::unlink(marker_.c_str());
  ::close(file_);
}

bool matches_pattern(const std::string& pattern, const std::string& text) {
  return pattern == text || ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

void write_whole_file(const fs::path& path, std::string_view contents) {
  require_writable(path);
  if (is_stream(path)) return append_to_file(path, contents);

  const fs::path target = final_target(path);
  const fs::path draft =
      target.parent_path() / fmt::format(".vkpool-{:08x}.tmp", std::random_device()());
  const SignalsHeld held;
  const int file = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) fail_to_write(path, last_system_error());
  struct stat old {};
  if (::stat(target.c_str(), &old) == 0) ::fchmod(file, old.st_mode & 0777);

  auto cause = write_and_close(file, contents, true);
  if (!cause && ::rename(draft.c_str(), target.c_str()) != 0) cause = last_system_error();
  if (cause) {
    ::unlink(draft.c_str());
    fail_to_write(path, *cause);
  }
}

}  // namespace vkpool
