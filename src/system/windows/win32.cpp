#include "system/windows/win32.h"

#include <algorithm>
#include <array>

namespace vkpool {

std::wstring to_utf16(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const auto length = static_cast<int>(text.size());
  wide.resize(::MultiByteToWideChar(CP_UTF8, 0, text.data(), length, wide.data(), length));
  return wide;
}

std::string to_utf8(std::wstring_view text) {
  std::string narrow(3 * text.size(), '\0');
  narrow.resize(::WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()),
                                      narrow.data(), static_cast<int>(narrow.size()), nullptr,
                                      nullptr));
  return narrow;
}

std::string windows_error(DWORD code) {
  std::array<wchar_t, 512> buffer{};
  constexpr DWORD kOneLine =
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
  ::FormatMessageW(kOneLine, nullptr, code, 0, buffer.data(), buffer.size() - 1, nullptr);
  std::string text = to_utf8(buffer.data());
  text.erase(text.find_last_not_of(". \r\n") + 1);
  if (const size_t blank = text.find("%1"); blank != std::string::npos)
    text.replace(blank, 2, "it");
  return text.empty() ? "Windows error " + std::to_string(code) : text;
}

Handle open_handle(const std::wstring& path, DWORD access, DWORD sharing, DWORD disposition,
                   DWORD flags) {
  HANDLE file = ::CreateFileW(path.c_str(), access, sharing, nullptr, disposition, flags, nullptr);
  return Handle(file == INVALID_HANDLE_VALUE ? nullptr : file);
}

bool write_all(HANDLE file, std::string_view bytes) {
  constexpr size_t kMostAtOnce = size_t{16} << 20;
  for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
    const auto wanted = static_cast<DWORD>(std::min(bytes.size(), kMostAtOnce));
    if (::WriteFile(file, bytes.data(), wanted, &written, nullptr) == 0) return false;
  }
  return true;
}

std::mutex& ending_mutex() {
  static std::mutex& mutex = *new std::mutex;
  return mutex;
}

}  // namespace vkpool
