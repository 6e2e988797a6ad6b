#include "system/locks.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace vkpool {

FolderLock::FolderLock(const Path& folder)
    : handle_(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  while (handle_ >= 0 && ::flock(static_cast<int>(handle_), LOCK_EX) != 0 && errno == EINTR) {
  }
}

FolderLock::~FolderLock() {
  if (handle_ >= 0) ::close(static_cast<int>(handle_));
}

bool NameClaim::take_marker() {
  // The folder's lock keeps a marker from being removed between its opening and its locking.
  const FolderLock lock(marker_.parent_path());
  const int file = ::open(marker_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file >= 0 && ::flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(file);
    return false;
  }
  handle_ = file;
  return true;
}

NameClaim::~NameClaim() {
  if (handle_ < 0) return;
  const FolderLock lock(marker_.parent_path());
  ::unlink(marker_.c_str());
  ::close(static_cast<int>(handle_));
}

void wait_until_unlocked(const std::string& path, const std::function<void()>& announce) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  if (::flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    announce();
    ::flock(file, LOCK_EX);
  }
  ::close(file);
}

}  // namespace vkpool
