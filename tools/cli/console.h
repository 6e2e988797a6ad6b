#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "cli/progress_line.h"
#include "run/options.h"
#include "system/this_process.h"

namespace vkpool {

/// Colour is used only on a terminal, and not if NO_COLOR is set.
bool use_colour(std::FILE* stream);

/// Throws an InputError if the text cannot be fully written to standard output.
void print(std::string_view text);
/// Writes to standard error as it stands.
void print_aside(const std::string& text);
void print_error(std::string_view text);
void print_warning(std::string_view text);
void print_note(std::string_view text);

/// Shows a run on standard error: its warnings, and on a terminal a bar if it takes a while. During
/// a search, a first Ctrl-C only asks it to stop.
class ConsoleObserver final : public Observer {
 public:
  void warn(std::string_view text) override { print_warning(text); }
  void note(std::string_view text) override { print_note(text); }
  void progress(std::string_view label, double share) override {
    ProgressLine::report(label, share);
  }
  void before_plugin() override {
    divert_output();
    blame_plugins();
  }
  void search_begins() override { interrupt_watch_.emplace(); }
  void search_ends() override { interrupt_watch_.reset(); }
  bool wants_to_stop() override { return InterruptWatch::interrupted(); }

 private:
  std::optional<InterruptWatch> interrupt_watch_;
};

/// Returns `run(observer)`.
template <typename Run>
auto on_console(Run run) {
  ConsoleObserver console;
  return run(console);
}

}  // namespace vkpool
