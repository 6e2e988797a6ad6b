#include "system/locks.h"

#include <fmt/format.h>

#include "system/paths.h"
#include "system/windows/win32.h"

namespace vkpool {

/// A folder cannot be locked, so a mutex of the machine's stands for it.
FolderLock::FolderLock(const Path& folder) {
  const std::string name =
      fmt::format("Global\\vkpool-{:x}", std::filesystem::hash_value(folded_name(folder)));
  HANDLE mutex = ::CreateMutexA(nullptr, FALSE, name.c_str());
  if (mutex != nullptr) ::WaitForSingleObject(mutex, INFINITE);
  handle_ = reinterpret_cast<intptr_t>(mutex);
}

FolderLock::~FolderLock() {
  if (const Handle mutex{reinterpret_cast<HANDLE>(handle_)}) ::ReleaseMutex(mutex.get());
}

bool NameClaim::take_marker() {
  Handle marker = open_handle(marker_, GENERIC_WRITE, 0, OPEN_ALWAYS,
                              FILE_ATTRIBUTE_HIDDEN | FILE_FLAG_DELETE_ON_CLOSE);
  if (!marker) return ::GetLastError() != ERROR_SHARING_VIOLATION;
  handle_ = reinterpret_cast<intptr_t>(marker.release());
  return true;
}

NameClaim::~NameClaim() {
  if (handle_ != -1) ::CloseHandle(reinterpret_cast<HANDLE>(handle_));
}

void wait_until_unlocked(const std::string& path, const std::function<void()>& announce) {
  const auto has_writer = [wide = to_utf16(path)] {
    return !open_handle(wide, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, OPEN_EXISTING) &&
           ::GetLastError() == ERROR_SHARING_VIOLATION;
  };
  // The files of a process that has just ended may be open a moment longer.
  constexpr int kQuietTries = 10;
  for (int tries = 0; has_writer(); ::Sleep(50)) {
    if (++tries == kQuietTries) announce();
  }
}

}  // namespace vkpool
