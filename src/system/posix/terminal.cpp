#include "system/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "system/environment.h"

namespace vkpool {

bool is_terminal(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0; }

bool understands_escapes(std::FILE* stream) {
  return is_terminal(stream) && environment("TERM") != "dumb";
}

bool is_in_foreground(std::FILE* stream) {
  const pid_t group = tcgetpgrp(fileno(stream));
  return group < 0 || group == getpgrp();
}

std::optional<size_t> terminal_width(std::FILE* stream) {
  winsize size{};
  if (::ioctl(::fileno(stream), TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

bool write_text(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

}  // namespace vkpool
