#include "core/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/units.h"

namespace vkpool {
namespace {

// Distributions build Abseil with a string_view of its own.
absl::string_view to_absl(std::string_view text) { return {text.data(), text.size()}; }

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

std::string_view trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(to_absl(text));
  return {trimmed.data(), trimmed.size()};
}

std::string to_lower(std::string_view text) { return absl::AsciiStrToLower(to_absl(text)); }

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return absl::StrJoin(parts, to_absl(separator));
}

std::string list_names(const std::vector<std::string>& names, size_t total) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> parts;
  for (size_t place = 0; place < std::min(names.size(), kMostNamed); ++place) {
    parts.push_back(quote(names[place]));
  }
  if (total > parts.size()) parts.push_back(format_count(total - parts.size()) + " more");
  if (parts.size() < 2) return join(parts);
  const std::string last = parts.back();
  parts.pop_back();
  return join(parts) + " and " + last;
}

std::string join_alternatives(const std::vector<std::string>& words) {
  if (words.size() < 2) return join(words);
  return join({words.begin(), words.end() - 1}) + " or " + words.back();
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (const absl::string_view piece :
       absl::StrSplit(to_absl(text), absl::ByAnyChar(to_absl(separators)), absl::SkipEmpty())) {
    pieces.emplace_back(piece.data(), piece.size());
  }
  return pieces;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  return absl::StrReplaceAll(to_absl(text), {{to_absl(from), to_absl(to)}});
}

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  if (found) text.remove_suffix(suffix.size());
  return found;
}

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

std::string shell_word(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/%@";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  return "'" + replace_all(word, "'", R"('\'')") + "'";
}

std::string quote(std::string_view text) {
  constexpr size_t kWidth = 80;
  return "'" + shorten(printable(text.substr(0, kWidth * 8)), kWidth) + "'";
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
