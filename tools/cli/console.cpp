#include "cli/console.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "system/process.h"
#include "system/terminal.h"

namespace vkpool {
namespace {

bool understands_escapes(std::FILE* stream) {
  return is_terminal(stream) && environment("TERM") != "dumb";
}

void print_diagnostic(const char* severity, int colour, std::string_view text) {
  const std::string label =
      use_colour(stderr) ? fmt::format("\x1b[1;{}m{}\x1b[0m", colour, severity) : severity;
  const std::string line =
      without_ci_commands(fmt::format("vkpool: {}: {}\n", label, printable(text)));
  std::fputs(line.c_str(), stderr);
}

}  // namespace

bool use_colour(std::FILE* stream) {
  return understands_escapes(stream) && !environment("NO_COLOR");
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), standard_output()) != text.size() ||
      std::fflush(standard_output()) != 0) {
    fail("cannot write to standard output: {}", last_system_error());
  }
}

void print_error(std::string_view text) { print_diagnostic("error", 31, text); }

void print_warning(std::string_view text) { print_diagnostic("warning", 33, text); }

void print_note(std::string_view text) {
  std::fputs(without_ci_commands(fmt::format("vkpool: {}\n", printable(text))).c_str(), stderr);
}

ConsoleObserver::ConsoleObserver() : shows_bar_(understands_escapes(stderr)) {}

void ConsoleObserver::warn(std::string_view text) {
  erase_bar();
  print_warning(text);
}

void ConsoleObserver::note(std::string_view text) {
  erase_bar();
  print_note(text);
}

void ConsoleObserver::progress(std::string_view label, double share) {
  if (!shows_bar_ || watch_.seconds() < next_update_) return;
  next_update_ = watch_.seconds() + 0.1;
  constexpr size_t kBarWidth = 24;
  const auto done = static_cast<size_t>(std::clamp(share, 0.0, 1.0) * kBarWidth);
  const std::string line = fmt::format("[{:<{}}] {:3.0f}%  {}", std::string(done, '#'), kBarWidth,
                                       share * 100, printable(label));
  // A line that wrapped could not be erased.
  const std::string fitted = shorten(line, terminal_width(stderr).value_or(80) - 1);
  std::fputs(("\r" + fitted + "\x1b[K").c_str(), stderr);
  bar_is_shown_ = true;
}

void ConsoleObserver::erase_bar() {
  if (bar_is_shown_) std::fputs("\r\x1b[K", stderr);
  bar_is_shown_ = false;
}

}  // namespace vkpool
