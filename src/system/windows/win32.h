#pragma once

// Text is UTF-8 everywhere in vkpool, and becomes UTF-16 only in a call to Windows. The narrow
// calls would use the code page of whichever program has loaded our libraries.

#ifndef NOMINMAX
#define NOMINMAX
#endif
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace vkpool {

std::wstring to_utf16(std::string_view text);
std::string to_utf8(std::wstring_view text);

/// Returns Windows' own text for an error, without its full stop.
std::string windows_error(DWORD code = ::GetLastError());

/// For the calls that fill a buffer, and return either the length or the room that they need.
template <typename Fill>
std::wstring filled_by(Fill fill) {
  std::wstring text(MAX_PATH, L'\0');
  for (;; text.resize(2 * text.size())) {
    const DWORD length = fill(text.data(), static_cast<DWORD>(text.size()));
    if (length < text.size()) return text.substr(0, length);
  }
}

struct HandleCloser {
  void operator()(HANDLE handle) const {
    const DWORD earlier = ::GetLastError();
    ::CloseHandle(handle);
    ::SetLastError(earlier);
  }
};
using Handle = std::unique_ptr<void, HandleCloser>;

inline constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Returns null on failure.
Handle open_handle(const std::wstring& path, DWORD access, DWORD sharing, DWORD disposition,
                   DWORD flags = FILE_ATTRIBUTE_NORMAL);
bool write_all(HANDLE file, std::string_view bytes);

/// Ctrl-C ends the process only once it holds this.
std::mutex& ending_mutex();

}  // namespace vkpool
