#include "system/shared_library.h"

#include "core/error.h"
#include "system/windows/win32.h"

namespace vkpool {
namespace {

void* load_file(const std::string& path) {
  std::wstring whole = filled_by([&](wchar_t* buffer, DWORD room) {
    return ::GetFullPathNameW(to_utf16(path).c_str(), room, buffer, nullptr);
  });
  if (::GetFileAttributesW(whole.c_str()) == INVALID_FILE_ATTRIBUTES) return nullptr;
  // Without a dot in the name, Windows would add .dll.
  if (whole.find(L'.', whole.rfind(L'\\')) == std::wstring::npos) whole += L'.';
  // The libraries that it needs are looked for beside it.
  void* library = ::LoadLibraryExW(whole.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  if (library == nullptr && ::GetLastError() == ERROR_MOD_NOT_FOUND)
    fail("cannot load it: a DLL that it needs is neither beside it nor on the PATH");
  return library;
}

}  // namespace

SharedLibrary::SharedLibrary(const std::string& path) : SharedLibrary(load_file(path)) {}

SharedLibrary SharedLibrary::named(const char* file_name) {
  return SharedLibrary(::LoadLibraryA(file_name));
}

SharedLibrary::SharedLibrary(void* handle) : handle_(handle) {
  if (handle_ == nullptr) fail("cannot load it: {}", windows_error());
}

void* SharedLibrary::find(const std::string& symbol) const {
  return reinterpret_cast<void*>(::GetProcAddress(static_cast<HMODULE>(handle_), symbol.c_str()));
}

}  // namespace vkpool
