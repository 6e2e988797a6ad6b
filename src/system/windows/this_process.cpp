#include "system/this_process.h"

#include <fcntl.h>
#include <io.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "system/paths.h"
#include "system/terminal.h"
#include "system/windows/interrupts.h"
#include "system/windows/win32.h"

#ifdef __MINGW32__
// mingw would expand every argument that has a wildcard, also a tag such as --drop "*".
int _dowildcard = 0;
#endif

namespace vkpool {
namespace {

constexpr UINT kEndedByInterrupt = 130;

std::FILE* diverted_output = nullptr;
std::atomic<bool> blaming = false;
std::atomic<bool> child_is_running = false;
std::atomic<bool> watching = false;
std::atomic<bool> interrupt_seen = false;

void end_now(UINT code) {
  if (blaming && code != kEndedByInterrupt) write_text(stderr, kPluginBlame);
  ::TerminateProcess(::GetCurrentProcess(), code);
}

/// Windows calls this on a thread of its own.
BOOL WINAPI on_console_event(DWORD event) {
  if (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) {
    if (child_is_running) return TRUE;
    if (watching && !interrupt_seen.exchange(true)) return TRUE;
  }
  const std::lock_guard no_draft_is_open(ending_mutex());
  end_now(kEndedByInterrupt);
  return TRUE;
}

LONG WINAPI on_crash(EXCEPTION_POINTERS* crash) {
  end_now(crash->ExceptionRecord->ExceptionCode);
  return EXCEPTION_EXECUTE_HANDLER;
}

}  // namespace

void prepare_process() {
  // Ctrl-Z must still end what is typed.
  if (!is_terminal(stdin)) ::_setmode(::_fileno(stdin), _O_BINARY);
  for (std::FILE* stream : {stdout, stderr}) ::_setmode(::_fileno(stream), _O_BINARY);
  ::SetConsoleCtrlHandler(on_console_event, TRUE);
  // A plugin that cannot be loaded is an error of ours, and not a window.
  ::SetErrorMode(SEM_FAILCRITICALERRORS);
  // `abort` would exit with 3, which means that there is no device.
  std::signal(SIGABRT, [](int) { end_now(STATUS_STACK_BUFFER_OVERRUN); });
}

std::filesystem::path own_path() {
  return filled_by(
      [](wchar_t* buffer, DWORD room) { return ::GetModuleFileNameW(nullptr, buffer, room); });
}

/// PowerShell passes the whole path whatever was typed, and would not run that in quotes.
std::string own_command(const std::string& typed) {
  const std::string path = portable_text(typed);
  return path.find(':') == std::string::npos ? path : to_utf8(own_path().stem().native());
}

void divert_output() {
  if (diverted_output != nullptr) return;
  diverted_output = ::_fdopen(::_dup(::_fileno(stdout)), "wb");
  ::_dup2(::_fileno(stderr), ::_fileno(stdout));
  // A plugin may bring a C runtime of its own, which asks Windows.
  ::SetStdHandle(STD_OUTPUT_HANDLE, ::GetStdHandle(STD_ERROR_HANDLE));
}

std::FILE* standard_output() { return diverted_output != nullptr ? diverted_output : stdout; }

void blame_plugins() {
  if (blaming.exchange(true)) return;
  std::atexit([] {
    if (blaming) end_now(1);
  });
  crash_quietly();
}

void allow_exit() { blaming = false; }

void crash_quietly() { ::SetUnhandledExceptionFilter(on_crash); }

void leave_interrupts_to_child(bool on) { child_is_running = on; }

InterruptWatch::InterruptWatch() { watching = true; }

InterruptWatch::~InterruptWatch() { watching = false; }

bool InterruptWatch::interrupted() { return interrupt_seen; }

}  // namespace vkpool
