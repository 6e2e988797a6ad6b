#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace vkpool {

/// A file that is written from inside someone else's program, and may be mapped. Nothing here
/// throws or raises a signal: a call returns false or null, and `error` then says why.
class SharedFile {
 public:
  SharedFile() = default;
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile() { close(); }

  /// Replaces any file of that name. `wait_until_unlocked` waits until this one is closed.
  bool create(const std::string& path);
  bool is_open() const { return handle_ != kClosed; }
  void close();

  bool write_at(uint64_t offset, std::string_view bytes);
  /// Maps bytes that have been written, in place of any earlier ones. `offset` is a multiple of
  /// 64 KB.
  char* map(uint64_t offset, size_t bytes);
  void unmap();
  /// Nothing may be mapped.
  bool truncate(uint64_t length);

  const std::string& error() const { return error_; }

 private:
  static constexpr intptr_t kClosed = -1;

  /// Notes the system's last error, and returns false.
  bool failed();
  bool is_still_ours();

  intptr_t handle_ = kClosed;
  std::string path_;
  std::pair<uint64_t, uint64_t> identity_;
  std::pair<char*, size_t> mapped_;
  std::string error_;
};

struct SharedByte {
  /// It stays mapped for good. It is null if the byte could not be added.
  char* address = nullptr;
  /// Its place in the file, from 1.
  uint64_t number = 0;
};

/// Adds a byte to a file that other processes add to as well.
SharedByte append_shared_byte(const std::string& path, char value);

}  // namespace vkpool
