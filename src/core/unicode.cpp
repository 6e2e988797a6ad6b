// The functions of core/text.h that need Unicode's tables.

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/text.h"

namespace vkpool {
namespace {

const utf8proc_uint8_t* as_utf8(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

struct Character {
  /// The code is negative for a byte that is not UTF-8.
  int32_t code = 0;
  std::string_view bytes;
};

Character take_character(std::string_view& text) {
  Character next;
  const auto length =
      utf8proc_iterate(as_utf8(text), static_cast<utf8proc_ssize_t>(text.size()), &next.code);
  if (length <= 0) next.code = -1;
  next.bytes = text.substr(0, length > 0 ? static_cast<size_t>(length) : 1);
  text.remove_prefix(next.bytes.size());
  return next;
}

bool disturbs_layout(int32_t code) {
  const bool separator_or_override = code >= 0x2028 && code <= 0x202E;
  const bool isolate = code >= 0x2066 && code <= 0x2069;
  return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || separator_or_override || isolate ||
         code == 0xFFFE || code == 0xFFFF;
}

}  // namespace

bool is_ascii(std::string_view text) { return std::ranges::all_of(text, absl::ascii_isascii); }

std::string compose(std::string_view text) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto length =
      utf8proc_map(as_utf8(text), static_cast<utf8proc_ssize_t>(text.size()), &mapped,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  return length < 0 ? std::string(text) : std::string(mapped, mapped + length);
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const Character next = take_character(text);
    if (next.code < 0) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(next.bytes.front()));
    } else if (next.code == '\n') {
      out += "\\n";
    } else if (next.code == '\t') {
      out += "\\t";
    } else if (disturbs_layout(next.code)) {
      out += fmt::format("\\u{:04x}", next.code);
    } else {
      out += next.bytes;
    }
  }
  return out;
}

std::string without_ci_commands(std::string line) {
  // Runners skip any Unicode space before the colons.
  const size_t colons = line.find("::");
  const std::string_view before = std::string_view(line).substr(0, colons);
  if (colons != std::string::npos && std::ranges::none_of(before, absl::ascii_isgraph)) {
    line.insert(colons, "\\");
  }
  return replace_all(replace_all(line, "##[", "##\\["), "##vso[", "##vso\\[");
}

std::string quote(std::string_view text) {
  constexpr size_t kWidth = 80;
  return "'" + shorten(printable(text.substr(0, kWidth * 8)), kWidth) + "'";
}

std::string page_text(std::string_view text) {
  constexpr size_t kWidth = 1000;
  return shorten(printable(text.substr(0, kWidth * 8)), kWidth);
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const int32_t code = take_character(text).code;
    width += code < 0 ? 1 : static_cast<size_t>(utf8proc_charwidth(code));
  }
  return width;
}

std::string shorten(std::string_view text, size_t width) {
  if (display_width(text) <= width) return std::string(text);
  std::string out;
  for (size_t used = 0;;) {
    const Character next = take_character(text);
    used += display_width(next.bytes);
    if (used >= width) return out + "…";
    out += next.bytes;
  }
}

}  // namespace vkpool
