#include "system/this_process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#else
#include <sys/auxv.h>
#endif

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <tuple>

namespace vkpool {
namespace {

std::FILE* diverted_output = nullptr;
volatile std::sig_atomic_t blaming = 0;
volatile std::sig_atomic_t interrupt_seen = 0;
void (*handler_before_watch)(int) = nullptr;

void blame_plugin() {
  if (blaming != 0) std::ignore = ::write(STDERR_FILENO, kPluginBlame.data(), kPluginBlame.size());
}

}  // namespace

void prepare_process() {
  // This installs a handler, because a program that we start would inherit SIG_IGN.
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
}

std::filesystem::path own_path() {
#ifdef __APPLE__
  std::array<char, PATH_MAX> path{};
  uint32_t room = path.size();
  ::_NSGetExecutablePath(path.data(), &room);
  return std::filesystem::canonical(path.data());
#else
  std::error_code no_proc;
  std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe", no_proc);
  if (!no_proc) return path;
  // A bare chroot has only the path as it was typed.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return std::filesystem::weakly_canonical(reinterpret_cast<const char*>(::getauxval(AT_EXECFN)));
#endif
}

std::string own_command(const std::string& typed) { return typed; }

void divert_output() {
  if (diverted_output != nullptr) return;
  diverted_output = ::fdopen(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "w");
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
}

std::FILE* standard_output() { return diverted_output != nullptr ? diverted_output : stdout; }

void blame_plugins() {
  if (blaming != 0) return;
  blaming = 1;
  std::atexit([] {
    blame_plugin();
    if (blaming != 0) ::_exit(1);
  });
  for (const int fatal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    std::signal(fatal, [](int signal) {
      blame_plugin();
      std::signal(signal, SIG_DFL);
      std::raise(signal);
    });
  }
}

void allow_exit() { blaming = 0; }

void crash_quietly() {
  const rlimit no_core_dump{};
  ::setrlimit(RLIMIT_CORE, &no_core_dump);
}

InterruptWatch::InterruptWatch() {
  handler_before_watch = std::signal(SIGINT, [](int) {
    interrupt_seen = 1;
    std::signal(SIGINT, SIG_DFL);
  });
}

InterruptWatch::~InterruptWatch() { std::signal(SIGINT, handler_before_watch); }

bool InterruptWatch::interrupted() { return interrupt_seen != 0; }

}  // namespace vkpool
