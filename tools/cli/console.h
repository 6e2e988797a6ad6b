#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "core/stopwatch.h"

namespace vkpool {

/// Only on a terminal, and not under NO_COLOR.
bool use_colour(std::FILE* stream);

/// Throws an InputError if standard output does not take it all.
void print(std::string_view text);
void print_error(std::string_view text);
void print_warning(std::string_view text);
void print_note(std::string_view text);

/// A bar on standard error, if that is a terminal and the work takes a while. It erases itself.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void update(std::string_view label, double share);
  /// Whether an update would be shown now.
  bool is_due() const { return enabled_ && watch_.seconds() >= next_update_; }
  void erase();

 private:
  bool enabled_;
  bool shown_ = false;
  Stopwatch watch_;
  double next_update_ = 0.5;
};

}  // namespace vkpool
