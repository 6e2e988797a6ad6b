#pragma once

#include <fstream>
#include <optional>
#include <string>

#include "core/stopwatch.h"
#include "trace/raw_event.h"

namespace vkpool {

/// An allocator's trace. After a crash it is readable up to its last mark, as a recording cut
/// short.
class TraceRecorder {
 public:
  /// With no path it writes nothing. Throws an InputError.
  TraceRecorder(std::string path, std::string_view source);
  TraceRecorder(const TraceRecorder&) = delete;
  TraceRecorder& operator=(const TraceRecorder&) = delete;
  ~TraceRecorder() { close(); }

  bool is_open() const { return !path_.empty() && file_.is_open(); }
  /// A failure ends the recording, and `end` reports it.
  void add(const RawEvent& event) noexcept {
    if (is_open()) append(event);
  }
  /// Closes the trace. Throws an InputError if any part of it could not be written.
  void end();

 private:
  void append(RawEvent event) noexcept;
  void write(std::string_view text, bool flush) noexcept;
  void close() noexcept;

  std::string path_;
  std::ofstream file_;
  std::string line_;
  uint64_t room_ = 0;
  /// The `errno` of the first failure.
  int error_ = 0;
  Stopwatch watch_;
};

}  // namespace vkpool
