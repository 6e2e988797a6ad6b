#include "system/process.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iterator>
#include <mutex>
#include <thread>

#include "core/error.h"
#include "core/text.h"
#include "system/environment.h"
#include "system/files.h"

// NOLINTNEXTLINE(readability-redundant-declaration): only some systems declare it.
extern "C" char** environ;

namespace vkpool {
namespace {

/// The error that starting `program` would give, or 0. Before glibc 2.24, posix_spawn reports none.
int launch_error(const std::string& program) {
  if (::access(program.c_str(), X_OK) == 0) return 0;
  if (program.find('/') != std::string::npos) return errno;
  const auto path = environment("PATH");
  if (!path) return 0;
  int error = ENOENT;
  for (const std::string_view folder : split(*path, ":")) {
    const std::string file = fmt::format("{}/{}", folder, program);
    if (::access(file.c_str(), X_OK) == 0) return 0;
    if (errno == EACCES) error = EACCES;
  }
  return error;
}

pid_t spawn(const std::vector<std::string>& command, const posix_spawn_file_actions_t* actions,
            const posix_spawnattr_t* attributes) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  // If SIGCHLD were ignored, the exit code would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  pid_t child = 0;
  errno = launch_error(command.front());
  if (errno == 0)
    errno = posix_spawnp(&child, words.front(), actions, attributes, words.data(), environ);
  if (errno == 0) return child;
  const std::string cause =
      last_system_error() + (errno == ENOEXEC ? "; a script needs a #! line" : "");
  fail("cannot run {}: {}", quote(command.front()), cause);
}

Ending ending_of(int status) {
  if (WIFSIGNALED(status)) return {128 + WTERMSIG(status), ::strsignal(WTERMSIG(status))};
  return {WEXITSTATUS(status)};
}

/// Passes requests to stop on to a child. They are held back until it has started.
class SignalRelay {
 public:
  SignalRelay() {
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : kSignals) sigaddset(&held, signal);
    pthread_sigmask(SIG_BLOCK, &held, &mask_before_);
    for (size_t index = 0; index < kSignals.size(); ++index)
      ::sigaction(kSignals[index], nullptr, &actions_before_[index]);
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() {
    child_ = 0;
    for (size_t index = 0; index < kSignals.size(); ++index)
      ::sigaction(kSignals[index], &actions_before_[index], nullptr);
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
  }

  const sigset_t& mask_before() const { return mask_before_; }

  void begin(pid_t child) {
    child_ = child;
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    action.sa_sigaction = [](int signal, siginfo_t* about, void* /*context*/) {
      // A terminal has already sent its signals to the program too.
      if (child_ != 0 && (about->si_code == SI_USER || about->si_code == SI_QUEUE))
        ::kill(child_, signal);
    };
    for (const int signal : kSignals) ::sigaction(signal, &action, nullptr);
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
  }

 private:
  static constexpr std::array kSignals{SIGINT, SIGQUIT, SIGTERM, SIGHUP};
  static inline std::atomic<pid_t> child_ = 0;

  sigset_t mask_before_{};
  std::array<struct sigaction, kSignals.size()> actions_before_{};
};

/// Returns false if the program has stopped reading.
bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(static_cast<size_t>(sent));
  }
  return true;
}

/// Returns the child, and our end of its standard input.
std::pair<pid_t, int> spawn_filter(const std::vector<std::string>& command,
                                   const std::string& output, const std::string& messages) {
  // Another thread's child must not inherit the socket, or this one's input would never end.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  // Unlike a pipe, a socket can be written without the risk of SIGPIPE.
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    fail("cannot run {}: {}", quote(command.front()), last_system_error());
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const absl::Cleanup close_theirs = [&] {
    posix_spawn_file_actions_destroy(&actions);
    ::close(ends[0]);
  };
  absl::Cleanup close_ours = [&] { ::close(ends[1]); };
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, messages.c_str(), O_WRONLY, 0);
  const pid_t child = spawn(command, &actions, nullptr);
  std::move(close_ours).Cancel();
  return {child, ends[1]};
}

}  // namespace

Ending run_program(const std::vector<std::string>& command, const std::function<bool()>& is_done) {
  SignalRelay relay;
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] { posix_spawnattr_destroy(&attributes); };
  posix_spawnattr_setsigmask(&attributes, &relay.mask_before());
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const pid_t child = spawn(command, nullptr, &attributes);
  relay.begin(child);

  int status = 0;
  constexpr int kTicksToEnd = 100;
  int ticks_since_done = 0;
  while (::waitpid(child, &status, is_done ? WNOHANG : 0) == 0) {
    // The first tick leaves time for a program that is already ending.
    if (ticks_since_done > 0 || is_done()) ++ticks_since_done;
    if (ticks_since_done == 2) ::kill(child, SIGTERM);
    if (ticks_since_done == kTicksToEnd) ::kill(child, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return ending_of(status);
}

Filtered run_filter(const std::vector<std::string>& command, const std::string& output_file,
                    const std::function<std::string_view()>& next_piece) {
  const ScratchFile messages;
  const std::pair<pid_t, int> child = spawn_filter(command, output_file, messages.path());
  int status = 0;
  {
    const absl::Cleanup wait = [&] {
      ::close(child.second);
      while (::waitpid(child.first, &status, 0) < 0 && errno == EINTR) {
      }
    };
    for (std::string_view piece = next_piece(); !piece.empty() && send_all(child.second, piece);)
      piece = next_piece();
  }
  std::ifstream file(messages.path());
  return {ending_of(status), {std::istreambuf_iterator<char>(file), {}}};
}

}  // namespace vkpool
