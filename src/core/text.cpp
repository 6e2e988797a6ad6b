#include "core/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/units.h"

namespace vkpool {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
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
  for (size_t start = 0;
       (start = text.find_first_not_of(separators, start)) != std::string_view::npos;
       start += pieces.back().size())
    pieces.push_back(text.substr(start, text.find_first_of(separators, start) - start));
  return pieces;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (size_t found = 0; !from.empty() && (found = text.find(from)) != std::string_view::npos;
       text.remove_prefix(found + from.size()))
    replaced.append(text.substr(0, found)).append(to);
  return replaced.append(text);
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

std::string shell_word(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/%@";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  return "'" + replace_all(word, "'", R"('\'')") + "'";
}

std::string file_word(const std::string& file) {
  return shell_word(file.size() > 1 && file[0] == '-' ? "./" + file : file);
}

}  // namespace vkpool
