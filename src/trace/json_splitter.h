#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "trace/input.h"
#include "trace/limits.h"
#include "trace/raw_event.h"

namespace vkpool {

constexpr bool is_json_space(int byte) {
  return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

/// Brackets, quotes or commas that are not as JSON has them.
class BrokenJson : public LineError {
 public:
  BrokenJson(uint64_t line, const std::string& cause, bool unfinished = true)
      : LineError(line, cause), unfinished_(unfinished) {}
  /// The text stops short, as it does where a file was cut.
  bool unfinished() const { return unfinished_; }

 private:
  bool unfinished_;
};

/// Finds where JSON values start and end, so that a parser can be given one piece at a time. It
/// follows only brackets, quotes and lines; the parser checks the rest.
class JsonSplitter {
 public:
  static constexpr int kEnd = -1;

  JsonSplitter(Input& input, const TraceLimits& limits) : input_(input), limits_(limits) {}

  /// Skips white space and gives the next byte without taking it.
  int peek();
  /// Takes the next byte if it is `punctuation`.
  bool accept(char punctuation);
  /// Takes the next value. The text lasts until the next call of any method.
  std::string_view take_value();

  /// Counts lines that were taken from the input in another way.
  void skip_lines(uint64_t lines) { line_ += lines; }

  uint64_t line() const { return line_; }
  /// Whether all that is left lies on one line.
  bool on_last_line();
  /// Throws a BrokenJson that shows what stands where `expected` should.
  [[noreturn]] void refuse(std::string_view expected);

 private:
  /// The byte at `offset` into the value being taken, which is read if need be.
  int byte_at(size_t offset) {
    const std::string_view window = input_.window();
    return offset < std::min<uint64_t>(window.size(), limits_.event_bytes)
               ? static_cast<unsigned char>(window[offset])
               : read_to(offset);
  }
  int read_to(size_t offset);
  bool ends_line(int byte, size_t offset);
  size_t end_of_string(size_t offset, uint64_t line);
  size_t end_of_brackets(uint64_t& line);
  void require_within_limit(size_t bytes) const;

  Input& input_;
  TraceLimits limits_;
  uint64_t line_ = 1;
};

}  // namespace vkpool
