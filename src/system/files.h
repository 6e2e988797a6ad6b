#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace vkpool {

/// The file that a path leads to, which need not exist. Writing there keeps a symbolic link.
std::filesystem::path final_target(const std::filesystem::path& path);

/// Throws an InputError if `write_whole_file` would be refused, so that no long run is wasted.
void require_writable(const std::filesystem::path& path);
/// Replaces the file whole or leaves it as it was. Throws an InputError.
void write_whole_file(const std::filesystem::path& path, std::string_view contents);

/// Adds to the end of a file that others write too. Throws an InputError.
void append_to_file(const std::filesystem::path& path, std::string_view contents);

/// The most bytes that this process may put in a file. Going past it raises a signal.
uint64_t file_size_limit();

/// Locks a folder, waiting for any other holder. On a file system without locks it does nothing.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int folder_;
};

/// Claims a file's name for this process, through a hidden file beside it.
class NameClaim {
 public:
  /// Throws an InputError if another process has the claim.
  explicit NameClaim(const std::filesystem::path& path);
  NameClaim(const NameClaim&) = delete;
  NameClaim& operator=(const NameClaim&) = delete;
  ~NameClaim();

 private:
  std::filesystem::path marker_;
  int file_ = -1;
};

/// Whether `text` equals `pattern`, or matches it as a shell's wildcard.
bool matches_pattern(const std::string& pattern, const std::string& text);

}  // namespace vkpool
