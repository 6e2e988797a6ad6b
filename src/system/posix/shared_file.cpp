#include "system/shared_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "core/error.h"
#include "system/files.h"
#include "system/paths.h"

namespace vkpool {
namespace {

std::pair<uint64_t, uint64_t> identity_of_file(intptr_t file) {
  struct stat status {};
  ::fstat(static_cast<int>(file), &status);
  return {status.st_dev, status.st_ino};
}

}  // namespace

bool SharedFile::failed() {
  error_ = last_system_error();
  return false;
}

bool SharedFile::create(const std::string& path) {
  // Another process may have the old file mapped, and truncating it would crash that process.
  struct stat old {};
  if (::stat(path.c_str(), &old) == 0 && S_ISREG(old.st_mode)) ::unlink(path.c_str());
  handle_ = ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (!is_open()) return failed();
  identity_ = identity_of_file(handle_);
  ::flock(static_cast<int>(handle_), LOCK_SH);
  path_ = absolute_path(path);
  return true;
}

/// A program may close descriptors that are not its own, and open its files under those numbers.
bool SharedFile::is_still_ours() {
  if (identity_of_file(handle_) == identity_) return true;
  handle_ = ::open(path_.c_str(), O_RDWR | O_CLOEXEC);
  if (identity_of_file(handle_) == identity_) return true;
  if (is_open()) ::close(static_cast<int>(std::exchange(handle_, kClosed)));
  errno = EBADF;
  return false;
}

void SharedFile::close() {
  unmap();
  if (is_open() && identity_of_file(handle_) == identity_) ::close(static_cast<int>(handle_));
  handle_ = kClosed;
}

bool SharedFile::write_at(uint64_t offset, std::string_view bytes) {
  // A write past the limit would kill the program with SIGXFSZ.
  if (offset + bytes.size() > file_size_limit()) {
    errno = EFBIG;
    return failed();
  }
  while (!bytes.empty()) {
    if (!is_still_ours()) return failed();
    const ssize_t written =
        ::pwrite(static_cast<int>(handle_), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno != EINTR) return failed();
    bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
    offset += static_cast<uint64_t>(std::max<ssize_t>(written, 0));
  }
  return true;
}

char* SharedFile::map(uint64_t offset, size_t bytes) {
  unmap();
  void* mapped = ::mmap(nullptr, bytes, PROT_WRITE, MAP_SHARED, static_cast<int>(handle_),
                        static_cast<off_t>(offset));
  if (mapped == MAP_FAILED) {
    failed();
  } else {
    mapped_ = {static_cast<char*>(mapped), bytes};
  }
  return mapped_.first;
}

void SharedFile::unmap() {
  if (mapped_.first != nullptr) ::munmap(mapped_.first, mapped_.second);
  mapped_ = {};
}

bool SharedFile::truncate(uint64_t length) {
  return ::ftruncate(static_cast<int>(handle_), static_cast<off_t>(length)) == 0 || failed();
}

SharedByte append_shared_byte(const std::string& path, char value) {
  const int file = ::open(path.c_str(), O_RDWR | O_APPEND | O_CLOEXEC);
  if (file < 0) return {};
  ::flock(file, LOCK_EX);
  const auto number = static_cast<size_t>(::lseek(file, 0, SEEK_END)) + 1;
  void* mapped = ::write(file, &value, 1) == 1
                     ? ::mmap(nullptr, number, PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  // The mapping keeps the file open, so closing it would not release the lock.
  ::flock(file, LOCK_UN);
  ::close(file);
  if (mapped == MAP_FAILED) return {};
  return {static_cast<char*>(mapped) + (number - 1), number};
}

}  // namespace vkpool
