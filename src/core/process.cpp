#include "core/process.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "core/error.h"
#include "core/system.h"
#include "core/text.h"

namespace vkpool {

Ending run_program(const std::vector<std::string>& command,
                   const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP}) sigaddset(&awaited, signal);
  std::signal(SIGCHLD, SIG_DFL);
  pthread_sigmask(SIG_BLOCK, &awaited, &before);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &before);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  errno = posix_spawnp(&child, words.front(), nullptr, &attributes, words.data(), environ);
  const std::string cause = errno == 0 ? "" : last_system_error();
  posix_spawnattr_destroy(&attributes);

  int status = 0;
  while (cause.empty() && ::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    // A terminal has already sent its signals to the program too.
    if (sigwaitinfo(&awaited, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL)
      ::kill(child, info.si_signo);
  }
  // The signal that ended the program may still be on its way to us.
  for (const timespec now{}; sigtimedwait(&awaited, nullptr, &now) > 0;) {
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!cause.empty()) fail("cannot run {}: {}", quote(command.front()), cause);
  if (WIFSIGNALED(status)) return {128 + WTERMSIG(status), ::strsignal(WTERMSIG(status))};
  return {WEXITSTATUS(status)};
}

std::filesystem::path own_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

ScratchFile::ScratchFile()
    : path_(std::filesystem::absolute(std::filesystem::temp_directory_path() / "vkpool-XXXXXX")) {
  const int file = ::mkstemp(path_.data());
  if (file < 0) fail("cannot make {}: {}", printable(path_), last_system_error());
  ::close(file);
}

ScratchFile::~ScratchFile() { ::unlink(path_.c_str()); }

}  // namespace vkpool
