#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "core/path.h"

namespace vkpool {

/// Locks a folder, waiting for any other holder. On a file system without locks it does nothing.
class FolderLock {
 public:
  explicit FolderLock(const Path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  intptr_t handle_;
};

/// Claims a file's name for this process, through a hidden file beside it.
class NameClaim {
 public:
  /// Throws an InputError if another process has the claim.
  explicit NameClaim(const Path& path);
  NameClaim(const NameClaim&) = delete;
  NameClaim& operator=(const NameClaim&) = delete;
  ~NameClaim();

 private:
  /// Returns false if another process holds the marker.
  bool take_marker();

  std::filesystem::path marker_;
  intptr_t handle_ = -1;
};

/// Waits until no `SharedFile` has the file open, if it exists. Calls `announce` before any wait.
void wait_until_unlocked(const std::string& path, const std::function<void()>& announce);

}  // namespace vkpool
