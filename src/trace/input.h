#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace vkpool {

class ByteSource;

/// A sliding window over a file's bytes, decompressed if it is gzip or zstd.
class Input {
 public:
  /// "-" is standard input. Throws an InputError, as do the reads.
  Input(const std::string& path, uint64_t max_total_bytes);
  ~Input();

  /// What has been read and not consumed. `extend` invalidates it.
  std::string_view window() const { return {buffer_.data() + begin_, end_ - begin_}; }
  void consume(size_t bytes) { begin_ += bytes; }
  /// Reads more onto the window's end. False at the end of the input.
  bool extend();
  /// Extends until the window holds `bytes` or the input ends.
  std::string_view peek(size_t bytes);
  /// Whether a compressed stream stopped before its own end.
  bool truncated() const;

 private:
  std::unique_ptr<ByteSource> source_;
  std::string buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t total_ = 0;
  uint64_t max_total_;
};

}  // namespace vkpool
