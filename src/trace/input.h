#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace vkpool {

class ByteSource;

/// A sliding window over a file's bytes, decompressed if it is gzip or zstd.
class Input {
 public:
  /// "-" is standard input. Throws an InputError, as do the reads.
  Input(const std::string& path, uint64_t max_total_bytes);
  explicit Input(std::string_view bytes);
  ~Input();

  /// What has been read and not consumed. `extend` invalidates it.
  std::string_view window() const { return {buffer_.data() + begin_, end_ - begin_}; }
  void consume(size_t bytes) { begin_ += bytes; }
  /// Reads more onto the window's end. False at the end of the input.
  bool extend();
  /// Extends until the window holds `bytes` or the input ends.
  std::string_view peek(size_t bytes);
  /// The next line without its ending; it lasts until the next call. Throws a LineError.
  std::optional<std::string_view> take_line(uint64_t most_bytes);
  uint64_t lines_taken() const { return lines_taken_; }
  /// Whether a compressed stream stopped before its own end.
  bool truncated() const;

 private:
  std::unique_ptr<ByteSource> source_;
  std::string buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t total_ = 0;
  uint64_t max_total_;
  uint64_t lines_taken_ = 0;
};

}  // namespace vkpool
