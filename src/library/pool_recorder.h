#pragma once

#include <fstream>
#include <optional>
#include <string>

#include "core/stopwatch.h"
#include "trace/raw_event.h"

namespace vkpool {

/// A pool's trace. After a crash it is readable up to its last mark, as a recording cut short.
class PoolRecorder {
 public:
  /// With no path it writes nothing. Throws an InputError.
  PoolRecorder(std::string path, const std::string& policy);
  PoolRecorder(const PoolRecorder&) = delete;
  PoolRecorder& operator=(const PoolRecorder&) = delete;
  ~PoolRecorder() { end(); }

  void add(RawEvent event);
  /// Closes the trace. Returns the first write error, or an empty string if there was none.
  const std::string& end();

 private:
  void write(std::string_view text, bool flush);

  std::string path_;
  std::ofstream file_;
  std::string line_;
  uint64_t room_ = 0;
  std::string error_;
  Stopwatch watch_;
};

}  // namespace vkpool
