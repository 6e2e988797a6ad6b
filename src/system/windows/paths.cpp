#include "system/paths.h"

#include <algorithm>

#include "system/windows/win32.h"

namespace vkpool {

namespace fs = std::filesystem;

fs::path absolute_path(const Path& path) {
  return filled_by([&](wchar_t* buffer, DWORD room) {
    return ::GetFullPathNameW(path.c_str(), room, buffer, nullptr);
  });
}

fs::path without_dots(const Path& path) { return absolute_path(path); }

fs::path real_path(const Path& path, std::error_code& error) {
  error.clear();
  fs::path whole = absolute_path(path);
  const Handle file = open_handle(whole, 0, kShareAll, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  if (!file) {
    const fs::path folder = whole.parent_path();
    return whole.has_filename() && folder.has_relative_path()
               ? real_path(folder, error) / whole.filename()
               : whole;
  }
  const std::wstring real = filled_by([&](wchar_t* buffer, DWORD room) {
    return ::GetFinalPathNameByHandleW(file.get(), buffer, room, FILE_NAME_NORMALIZED);
  });
  constexpr std::wstring_view kOnServer = LR"(\\?\UNC\)";
  constexpr std::wstring_view kVerbatim = LR"(\\?\)";
  if (real.starts_with(kOnServer)) return LR"(\\)" + real.substr(kOnServer.size());
  return real.starts_with(kVerbatim) ? fs::path(real.substr(kVerbatim.size())) : whole;
}

std::string portable_text(const Path& path) {
  std::string text = to_utf8(path.native());
  if (!text.starts_with(R"(\\?\)")) std::ranges::replace(text, '\\', '/');
  return text;
}

std::string folded_name(const Path& path) {
  std::wstring name = path.native();
  const auto length = static_cast<int>(name.size());
  ::LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_LOWERCASE, name.data(), length, name.data(), length,
                  nullptr, nullptr, 0);
  return portable_text(fs::path(name));
}

}  // namespace vkpool
