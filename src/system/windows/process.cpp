#include "system/process.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>

#include "core/error.h"
#include "core/path.h"
#include "core/text.h"
#include "system/files.h"
#include "system/windows/interrupts.h"
#include "system/windows/win32.h"

namespace vkpool {
namespace {

/// Quotes a word so that the C runtime of the program reads it back unchanged.
std::string command_line_word(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\v\"") == std::string::npos) return word;
  std::string quoted = "\"";
  size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') quoted.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    quoted += letter;
  }
  return quoted.append(backslashes, '\\') + '"';
}

Handle spawn(std::vector<std::string> command, STARTUPINFOW startup) {
  const std::string typed = command.front();
  // A batch file goes to cmd.exe, which takes a slash for the start of an option.
  std::ranges::replace(command.front(), '/', '\\');
  std::ranges::transform(command, command.begin(), command_line_word);
  std::wstring line = to_utf16(join(command, " "));
  startup.cb = sizeof(startup);
  PROCESS_INFORMATION child{};
  if (::CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, CREATE_DEFAULT_ERROR_MODE,
                       nullptr, nullptr, &startup, &child) == 0) {
    const std::string cause = windows_error();
    fail("cannot run {}: {}", quote(typed), cause);
  }
  ::CloseHandle(child.hThread);
  return Handle(child.hProcess);
}

/// An exception that nobody handled becomes the exit code.
std::string exception_name(DWORD code) {
  constexpr DWORD kLibraryMissing = 0xC0000135;
  switch (code) {
    case STATUS_ACCESS_VIOLATION: return "Access violation";
    case STATUS_STACK_OVERFLOW: return "Stack overflow";
    case STATUS_STACK_BUFFER_OVERRUN: return "Aborted";
    case STATUS_INTEGER_DIVIDE_BY_ZERO: return "Division by zero";
    case STATUS_ILLEGAL_INSTRUCTION: return "Illegal instruction";
    case STATUS_CONTROL_C_EXIT: return "Interrupt";
    case kLibraryMissing: return "A DLL that it needs is missing";
    default: return code >> 28 == 0xC ? fmt::format("Exception {:#x}", code) : "";
  }
}

Ending wait_for(const Handle& child) {
  DWORD code = 0;
  ::WaitForSingleObject(child.get(), INFINITE);
  ::GetExitCodeProcess(child.get(), &code);
  return {static_cast<int>(code), exception_name(code)};
}

/// Returns the child, and our end of its standard input.
std::pair<Handle, Handle> spawn_filter(const std::vector<std::string>& command,
                                       const std::string& output, const std::string& messages) {
  // Another thread's child must not inherit these handles.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  HANDLE reading = nullptr;
  HANDLE writing = nullptr;
  ::CreatePipe(&reading, &writing, nullptr, 1 << 16);
  Handle ours(writing);
  const std::array theirs{Handle(reading),
                          open_handle(to_utf16(output), GENERIC_WRITE, kShareAll, OPEN_EXISTING),
                          open_handle(to_utf16(messages), GENERIC_WRITE, kShareAll, OPEN_EXISTING)};
  for (const Handle& stream : theirs) {
    if (::SetHandleInformation(stream.get(), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) == 0)
      fail("cannot run {}: its standard streams could not be opened", quote(command.front()));
  }
  return {spawn(command, {.dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = theirs[0].get(),
                          .hStdOutput = theirs[1].get(),
                          .hStdError = theirs[2].get()}),
          std::move(ours)};
}

}  // namespace

Ending run_program(const std::vector<std::string>& command, const std::function<bool()>& is_done) {
  leave_interrupts_to_child(true);
  const absl::Cleanup take_back = [] { leave_interrupts_to_child(false); };
  const Handle child = spawn(command, {.dwFlags = STARTF_USESTDHANDLES,
                                       .hStdInput = ::GetStdHandle(STD_INPUT_HANDLE),
                                       .hStdOutput = ::GetStdHandle(STD_OUTPUT_HANDLE),
                                       .hStdError = ::GetStdHandle(STD_ERROR_HANDLE)});
  constexpr DWORD kTickMilliseconds = 50;
  // The first tick leaves time for a program that is already ending.
  for (bool was_done = false;
       is_done && ::WaitForSingleObject(child.get(), kTickMilliseconds) == WAIT_TIMEOUT;
       was_done = is_done()) {
    if (was_done) ::TerminateProcess(child.get(), 0);
  }
  return wait_for(child);
}

Filtered run_filter(const std::vector<std::string>& command, const std::string& output_file,
                    const std::function<std::string_view()>& next_piece) {
  const ScratchFile messages;
  std::pair<Handle, Handle> child = spawn_filter(command, output_file, messages.path());
  Ending ending;
  {
    const absl::Cleanup wait = [&] {
      child.second.reset();
      ending = wait_for(child.first);
    };
    for (std::string_view piece = next_piece();
         !piece.empty() && write_all(child.second.get(), piece);)
      piece = next_piece();
  }
  std::ifstream file{Path(messages.path()).c_str()};
  return {ending, {std::istreambuf_iterator<char>(file), {}}};
}

}  // namespace vkpool
