#include "system/environment.h"

#include <cstdlib>

#include "system/windows/win32.h"

namespace vkpool {

std::optional<std::string> environment(const char* name) {
  const std::wstring value = filled_by([&](wchar_t* buffer, DWORD room) {
    return ::GetEnvironmentVariableW(to_utf16(name).c_str(), buffer, room);
  });
  if (value.empty()) return std::nullopt;
  return to_utf8(value);
}

void set_environment(const char* name, const std::string& value) {
  ::SetEnvironmentVariableW(to_utf16(name).c_str(), to_utf16(value).c_str());
}

}  // namespace vkpool
