#include "system/files.h"

#include <array>
#include <cerrno>

#include "core/error.h"
#include "core/text.h"
#include "system/paths.h"
#include "system/windows/win32.h"
#include "system/writing.h"

namespace vkpool {
namespace {

namespace fs = std::filesystem;

bool is_folder(const std::wstring& path) {
  const DWORD attributes = ::GetFileAttributesW(path.c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
}

/// A file cannot be replaced while it is open, and a virus scanner opens each new one for a moment.
WriteError rename_when_closed(const Path& draft, const Path& target) {
  constexpr int kMostTries = 40;
  constexpr DWORD kReplacing = MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH;
  for (int tries = 1; ::MoveFileExW(draft.c_str(), target.c_str(), kReplacing) == 0; ++tries) {
    const DWORD cause = ::GetLastError();
    if (cause != ERROR_SHARING_VIOLATION && cause != ERROR_ACCESS_DENIED)
      return windows_error(cause);
    if (tries == kMostTries) return "another program has it open; close it there";
    ::Sleep(50);
  }
  return std::nullopt;
}

std::optional<std::array<DWORD, 3>> identity_of(HANDLE file) {
  BY_HANDLE_FILE_INFORMATION about{};
  if (::GetFileType(file) != FILE_TYPE_DISK || ::GetFileInformationByHandle(file, &about) == 0)
    return std::nullopt;
  return std::array{about.dwVolumeSerialNumber, about.nFileIndexHigh, about.nFileIndexLow};
}

}  // namespace

bool is_stream(const Path& path) {
  // NUL, CON and named pipes come out this way. Opening a pipe to ask would use it up.
  if (absolute_path(path).native().starts_with(LR"(\\.\)")) return true;
  const Handle file = open_handle(path, 0, kShareAll, OPEN_EXISTING);
  return file && ::GetFileType(file.get()) != FILE_TYPE_DISK;
}

WriteError check_permission(const Path& path) {
  // For a folder, this right is the one to add a file.
  if (is_stream(path) ||
      open_handle(path, FILE_WRITE_DATA, kShareAll, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS))
    return std::nullopt;
  // Whoever has it open may have closed it by the time that it is written.
  return ::GetLastError() == ERROR_ACCESS_DENIED ? windows_error() : WriteError();
}

WriteError append_bytes(const Path& path, std::string_view contents) {
  const Handle file = is_stream(path) ? open_handle(path, GENERIC_WRITE, kShareAll, OPEN_EXISTING)
                                      : open_handle(path, FILE_APPEND_DATA, kShareAll, OPEN_ALWAYS);
  return file && write_all(file.get(), contents) ? WriteError() : windows_error();
}

WriteError replace_through(const Path& draft, const Path& target, std::string_view contents) {
  // A colon would hide the output in a stream of another file.
  if (target.filename().native().find_first_of(LR"(<>:"|?*)") != std::wstring::npos)
    return R"(a file's name cannot have any of < > : " | ? * on Windows)";
  const std::lock_guard held(ending_mutex());
  Handle file = open_handle(draft, GENERIC_WRITE, 0, CREATE_NEW);
  if (!file) return windows_error();
  WriteError cause;
  if (!write_all(file.get(), contents) || ::FlushFileBuffers(file.get()) == 0)
    cause = windows_error();
  file.reset();
  if (!cause) cause = rename_when_closed(draft, target);
  if (cause) ::DeleteFileW(draft.c_str());
  return cause;
}

std::FILE* open_to_read(const std::string& path) {
  const std::wstring wide = to_utf16(path);
  if (!is_folder(wide)) return ::_wfopen(wide.c_str(), L"rb");
  errno = EISDIR;
  return nullptr;
}

bool is_standard_input(const Path& path) {
  const auto input = identity_of(::GetStdHandle(STD_INPUT_HANDLE));
  return input && input == identity_of(open_handle(path, 0, kShareAll, OPEN_EXISTING).get());
}

ScratchFile::ScratchFile() {
  const std::wstring folder =
      filled_by([](wchar_t* buffer, DWORD room) { return ::GetTempPathW(room, buffer); });
  std::array<wchar_t, MAX_PATH> name{};
  if (::GetTempFileNameW(folder.c_str(), L"vkp", 0, name.data()) == 0) {
    const std::string cause = windows_error();
    fail("cannot make a file in {}: {}; check TMP", printable(to_utf8(folder)), cause);
  }
  path_ = to_utf8(name.data());
}

}  // namespace vkpool
