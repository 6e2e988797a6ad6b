#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace vkpool {

class ByteSource;

/// A sliding window over a file's bytes, decompressed if it is gzip or zstd.
class Input {
 public:
  /// It is given the share of the file that is read, where the file's size is known.
  using Progress = std::function<void(double)>;

  /// "-" is standard input. Throws an InputError, as do the reads.
  Input(const std::string& path, uint64_t max_total_bytes, Progress progress = {});
  explicit Input(std::string_view bytes);
  ~Input();

  /// What has been read and not consumed. `extend` invalidates it.
  std::string_view window() const { return {buffer_.data() + begin_, end_ - begin_}; }
  void consume(size_t bytes) { begin_ += bytes; }
  /// Reads more onto the window's end. False at the end of the input.
  bool extend();
  /// Extends until the window holds `bytes` or the input ends.
  std::string_view peek(size_t bytes);
  /// Does the same, but a fault or the end of the input shows only once `extend` comes to it.
  std::string_view look_ahead(size_t bytes);
  /// Undoes `consume` for the text that was consumed last.
  void put_back(std::string_view text);
  /// The next line without its ending; it lasts until the next call. Throws a LineError.
  std::optional<std::string_view> take_line(uint64_t most_bytes);
  uint64_t lines_taken() const { return lines_taken_; }
  /// Whether `extend` came to the end of a compressed stream that stops before its own end.
  bool truncated() const;

 private:
  bool read_more();

  std::unique_ptr<ByteSource> source_;
  std::string buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t total_ = 0;
  uint64_t max_total_;
  uint64_t lines_taken_ = 0;
  bool is_at_end_ = false;
  std::exception_ptr fault_ahead_;
};

}  // namespace vkpool
