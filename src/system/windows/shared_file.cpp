#include "system/shared_file.h"

#include "system/windows/win32.h"

namespace vkpool {
namespace {

HANDLE as_handle(intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

bool seek(HANDLE file, uint64_t offset) {
  return ::SetFilePointerEx(file, {.QuadPart = static_cast<LONGLONG>(offset)}, nullptr,
                            FILE_BEGIN) != 0;
}

char* map_view(HANDLE file, uint64_t offset, size_t bytes) {
  const Handle mapping(::CreateFileMappingW(file, nullptr, PAGE_READWRITE, 0, 0, nullptr));
  if (!mapping) return nullptr;
  return static_cast<char*>(::MapViewOfFile(mapping.get(), FILE_MAP_WRITE,
                                            static_cast<DWORD>(offset >> 32),
                                            static_cast<DWORD>(offset), bytes));
}

}  // namespace

bool SharedFile::failed() {
  error_ = windows_error();
  return false;
}

bool SharedFile::create(const std::string& path) {
  Handle file = open_handle(to_utf16(path), GENERIC_READ | GENERIC_WRITE,
                            FILE_SHARE_READ | FILE_SHARE_DELETE, CREATE_ALWAYS);
  if (!file) return failed();
  handle_ = reinterpret_cast<intptr_t>(file.release());
  return true;
}

void SharedFile::close() {
  unmap();
  if (is_open()) ::CloseHandle(as_handle(std::exchange(handle_, kClosed)));
}

bool SharedFile::write_at(uint64_t offset, std::string_view bytes) {
  return (seek(as_handle(handle_), offset) && write_all(as_handle(handle_), bytes)) || failed();
}

char* SharedFile::map(uint64_t offset, size_t bytes) {
  unmap();
  mapped_ = {map_view(as_handle(handle_), offset, bytes), bytes};
  if (mapped_.first == nullptr) failed();
  return mapped_.first;
}

void SharedFile::unmap() {
  if (mapped_.first != nullptr) ::UnmapViewOfFile(mapped_.first);
  mapped_ = {};
}

bool SharedFile::truncate(uint64_t length) {
  return (seek(as_handle(handle_), length) && ::SetEndOfFile(as_handle(handle_)) != 0) || failed();
}

SharedByte append_shared_byte(const std::string& path, char value) {
  const Handle file =
      open_handle(to_utf16(path), GENERIC_READ | GENERIC_WRITE, kShareAll, OPEN_EXISTING);
  if (!file) return {};
  // A lock also stops readers, so it lies far past the end.
  OVERLAPPED far_away{};
  far_away.OffsetHigh = 1;
  ::LockFileEx(file.get(), LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &far_away);
  const size_t number = size_t{::SetFilePointer(file.get(), 0, nullptr, FILE_END)} + 1;
  char* mapped = write_all(file.get(), {&value, 1}) ? map_view(file.get(), 0, number) : nullptr;
  ::UnlockFileEx(file.get(), 0, 1, 0, &far_away);
  if (mapped == nullptr) return {};
  return {mapped + (number - 1), number};
}

}  // namespace vkpool
