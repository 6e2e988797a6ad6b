#include "system/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "core/error.h"
#include "core/text.h"
#include "system/terminal.h"

namespace vkpool {
namespace {

std::FILE* diverted_output = nullptr;
volatile std::sig_atomic_t guarding = 0;
volatile std::sig_atomic_t interrupt_seen = 0;

void blame_plugin() {
  constexpr std::string_view kMessage =
      "vkpool: error: the process ended early while a plugin was loaded; `vkpool check-policy` can "
      "find a fault in it\n";
  if (guarding != 0) std::ignore = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
}

}  // namespace

Ending run_program(const std::vector<std::string>& command,
                   const std::map<std::string, std::string>& variables,
                   const std::function<bool()>& is_done) {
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
  const std::string cause =
      errno == 0 ? ""
                 : last_system_error() + (errno == ENOEXEC ? "; a script needs a #! line" : "");
  posix_spawnattr_destroy(&attributes);

  int status = 0;
  constexpr timespec kTick{0, 50'000'000};
  constexpr int kTicksToEnd = 100;
  int ticks_since_done = 0;
  while (cause.empty() && ::waitpid(child, &status, WNOHANG) == 0) {
    // The first tick leaves time for a program that is already ending.
    if (is_done && (ticks_since_done > 0 || is_done())) ++ticks_since_done;
    if (ticks_since_done == 2) ::kill(child, SIGTERM);
    if (ticks_since_done == kTicksToEnd) ::kill(child, SIGKILL);
    siginfo_t info{};
    // A terminal has already sent its signals to the program too.
    if (sigtimedwait(&awaited, &info, is_done ? &kTick : nullptr) > 0 && info.si_signo != SIGCHLD &&
        info.si_code != SI_KERNEL)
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

Isolated run_isolated(const std::function<std::string()>& work, unsigned seconds) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = ::pipe(ends.data()) == 0 ? ::fork() : -1;
  if (child < 0) fail("cannot start a process: {}", last_system_error());
  if (child == 0) {
    const rlimit no_core_dump{};
    ::setrlimit(RLIMIT_CORE, &no_core_dump);
    allow_exit();
    ::alarm(seconds);
    // The leading byte tells an answer from an exit inside `work`.
    const std::string answer = '.' + [&]() noexcept { return work(); }().substr(0, PIPE_BUF - 1);
    ::_exit(::write(ends[1], answer.data(), answer.size()) < 0 ? 1 : 0);
  }
  ::close(ends[1]);
  int status = 0;
  ::waitpid(child, &status, 0);
  std::string answer(PIPE_BUF, '\0');
  const ssize_t length = ::read(ends[0], answer.data(), answer.size());
  ::close(ends[0]);
  if (length > 0) return {true, answer.substr(1, static_cast<size_t>(length) - 1)};
  if (!WIFSIGNALED(status))
    return {false, fmt::format("it ended the process, with exit code {}", WEXITSTATUS(status))};
  if (WTERMSIG(status) == SIGALRM) return {false, fmt::format("it hung for {} s", seconds)};
  return {false, fmt::format("it crashed: {}", ::strsignal(WTERMSIG(status)))};
}

void guard_against_plugins() {
  if (guarding != 0) return;
  guarding = 1;
  diverted_output = ::fdopen(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "w");
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  std::atexit([] {
    blame_plugin();
    if (guarding != 0) ::_exit(1);
  });
  for (const int fatal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    std::signal(fatal, [](int signal) {
      blame_plugin();
      std::signal(signal, SIG_DFL);
      std::raise(signal);
    });
  }
}

void allow_exit() { guarding = 0; }

std::FILE* standard_output() { return diverted_output != nullptr ? diverted_output : stdout; }

void report_file_size_limit_as_error() {
  // This installs a handler, because a program that we start would inherit SIG_IGN.
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
}

InterruptWatch::InterruptWatch()
    : before_(std::signal(SIGINT, [](int) {
        interrupt_seen = 1;
        std::signal(SIGINT, SIG_DFL);
      })) {}

InterruptWatch::~InterruptWatch() { std::signal(SIGINT, before_); }

bool InterruptWatch::interrupted() { return interrupt_seen != 0; }

void wait_until_unlocked(const std::string& path, const std::function<void()>& announce) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  if (::flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    announce();
    ::flock(file, LOCK_EX);
  }
  ::close(file);
}

uint64_t own_process_id() { return static_cast<uint64_t>(::getpid()); }

std::filesystem::path own_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

ScratchFile::ScratchFile()
    : path_(std::filesystem::absolute(environment("TMPDIR").value_or("/tmp") + "/vkpool-XXXXXX")) {
  const int file = ::mkstemp(path_.data());
  if (file < 0) fail("cannot make {}: {}; check TMPDIR", printable(path_), last_system_error());
  ::close(file);
}

ScratchFile::~ScratchFile() { ::unlink(path_.c_str()); }

}  // namespace vkpool
