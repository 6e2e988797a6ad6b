#include "cli/console.h"

#include "core/error.h"
#include "core/text.h"
#include "system/environment.h"
#include "system/terminal.h"
#include "system/this_process.h"

namespace vkpool {
namespace {

void print_diagnostic(const char* severity, int colour, std::string_view text) {
  const std::string label =
      use_colour(stderr) ? fmt::format("\x1b[1;{}m{}\x1b[0m", colour, severity) : severity;
  print_aside(without_ci_commands(fmt::format("vkpool: {}: {}\n", label, printable(text))));
}

}  // namespace

bool use_colour(std::FILE* stream) {
  return understands_escapes(stream) && !environment("NO_COLOR");
}

void print(std::string_view text) {
  ProgressLine::make_way_for([&] {
    if (!write_text(standard_output(), text))
      fail("cannot write to standard output: {}", last_system_error());
  });
}

void print_aside(const std::string& text) {
  ProgressLine::make_way_for([&] { write_text(stderr, text); });
}

void print_error(std::string_view text) { print_diagnostic("error", 31, text); }

void print_warning(std::string_view text) { print_diagnostic("warning", 33, text); }

void print_note(std::string_view text) {
  print_aside(without_ci_commands(fmt::format("vkpool: {}\n", printable(text))));
}

}  // namespace vkpool
