#include "system/terminal.h"

#include <io.h>

#include <algorithm>
#include <cerrno>

#include "system/environment.h"
#include "system/windows/win32.h"

namespace vkpool {
namespace {

HANDLE handle_of(std::FILE* stream) {
  return reinterpret_cast<HANDLE>(::_get_osfhandle(::_fileno(stream)));
}

/// Bytes would be shown in the console's code page, which belongs to the shell.
bool write_to_console(HANDLE console, std::string_view text) {
  const std::wstring wide = to_utf16(text);
  DWORD written = 0;
  for (std::wstring_view rest = wide; !rest.empty(); rest.remove_prefix(written)) {
    constexpr size_t kMostAtOnce = 8192;
    auto length = static_cast<DWORD>(std::min(rest.size(), kMostAtOnce));
    if (length < rest.size() && IS_HIGH_SURROGATE(rest[length - 1])) --length;
    if (::WriteConsoleW(console, rest.data(), length, &written, nullptr) == 0) return false;
  }
  return true;
}

}  // namespace

bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return ::GetConsoleMode(handle_of(stream), &mode) != 0;
}

bool understands_escapes(std::FILE* stream) {
  DWORD mode = 0;
  return environment("TERM") != "dumb" && ::GetConsoleMode(handle_of(stream), &mode) != 0 &&
         ::SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

bool is_in_foreground(std::FILE* /*stream*/) { return true; }

std::optional<size_t> terminal_width(std::FILE* stream) {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (::GetConsoleScreenBufferInfo(handle_of(stream), &screen) == 0) return std::nullopt;
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

bool write_text(std::FILE* stream, std::string_view text) {
  HANDLE handle = handle_of(stream);
  if (is_terminal(stream) ? write_to_console(handle, text) : write_all(handle, text)) return true;
  const DWORD cause = ::GetLastError();
  // A reader that has seen enough, such as `more`, is no error. Elsewhere SIGPIPE does this.
  constexpr UINT kEndedByPipe = 141;
  if (cause == ERROR_NO_DATA || cause == ERROR_BROKEN_PIPE || cause == ERROR_PIPE_NOT_CONNECTED)
    ::TerminateProcess(::GetCurrentProcess(), kEndedByPipe);
  errno = cause == ERROR_DISK_FULL ? ENOSPC : EIO;
  return false;
}

}  // namespace vkpool
