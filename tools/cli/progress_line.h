#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "core/stopwatch.h"

namespace vkpool {

/// A line on a terminal's standard error that shows that a command is at work. It has a bar while
/// the work reports its share, and otherwise counts the seconds. There is at most one.
class ProgressLine {
 public:
  /// Without `counts_seconds` it starts no thread and shows only what is reported.
  explicit ProgressLine(bool counts_seconds);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// These two may be called on any thread, and when there is no line.
  static void report(std::string_view label, double share);
  /// Erases the line, and keeps it away while `write` runs and for a moment after.
  static void make_way_for(const std::function<void()>& write);

 private:
  void count_seconds();
  void draw(const std::string& text);
  void erase();

  Stopwatch watch_;
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  bool is_shown_ = false;
  double next_drawing_;
  std::thread counter_;
};

}  // namespace vkpool
