#include "system/wildcards.h"

#include <algorithm>
#include <cwctype>
#include <optional>

#include "core/error.h"
#include "core/path.h"
#include "core/text.h"
#include "system/paths.h"
#include "system/platform.h"

namespace vkpool {
namespace {

namespace fs = std::filesystem;

unsigned char take_literal(std::string_view& pattern) {
  if (pattern.size() > 1) remove_prefix(pattern, "\\");
  const char literal = pattern.front();
  pattern.remove_prefix(1);
  return static_cast<unsigned char>(literal);
}

/// Takes one member of a set: a letter, a range, or a class such as [:digit:].
bool take_member(std::string_view& set, unsigned char letter) {
  if (const size_t end = set.starts_with("[:") ? set.find(":]", 2) : std::string_view::npos;
      end != std::string_view::npos) {
    const std::wctype_t kind = std::wctype(std::string(set.substr(2, end - 2)).c_str());
    set.remove_prefix(end + 2);
    return kind != 0 && letter < 0x80 && std::iswctype(letter, kind) != 0;
  }
  const unsigned char low = take_literal(set);
  const bool is_range = set.size() > 1 && set[1] != ']' && remove_prefix(set, "-");
  const unsigned char high = is_range ? take_literal(set) : low;
  return low <= letter && letter <= high;
}

/// Takes what stands for one letter off the pattern, and says whether this letter fits it.
bool take_one(std::string_view& pattern, unsigned char letter) {
  if (remove_prefix(pattern, "?")) return true;
  if (std::string_view set = pattern; remove_prefix(set, "[")) {
    const bool negated = remove_prefix(set, "!") || remove_prefix(set, "^");
    for (bool found = false; !set.empty();) {
      found = take_member(set, letter) || found;
      if (!remove_prefix(set, "]")) continue;
      pattern = set;
      return found != negated;
    }
  }
  return pattern != "\\" && take_literal(pattern) == letter;
}

/// `done` is a folder with its separator, or empty.
void add_matches(const std::string& done, std::string_view rest, std::vector<std::string>& found) {
  const size_t wildcard = rest.find_first_of("*?");
  std::error_code error;
  if (wildcard == std::string_view::npos) {
    const std::string path = done + std::string(rest);
    if (fs::exists(Path(path), error)) found.push_back(portable_text(path));
    return;
  }
  const size_t start = rest.find_last_of(kFolderSeparators, wildcard) + 1;
  const size_t end = std::min(rest.find_first_of(kFolderSeparators, wildcard), rest.size());
  const std::string folder = done + std::string(rest.substr(0, start));
  const std::string pattern = replace_all(
      replace_all(folded_name(rest.substr(start, end - start)), "\\", "\\\\"), "[", "\\[");
  for (const auto& entry : fs::directory_iterator(Path(folder.empty() ? "." : folder), error)) {
    const fs::path name = entry.path().filename();
    const std::string folded = folded_name(name);
    if ((pattern.starts_with('.') || !folded.starts_with('.')) && matches_pattern(pattern, folded))
      add_matches(folder + name.string(), rest.substr(end), found);
  }
}

}  // namespace

bool matches_pattern(std::string_view pattern, std::string_view text) {
  if (pattern == text) return true;
  // Only the last star needs to try again with one more letter.
  std::optional<std::string_view> after_star;
  std::string_view text_at_star;
  while (!text.empty()) {
    if (remove_prefix(pattern, "*")) {
      after_star = pattern;
      text_at_star = text;
    } else if (!pattern.empty() && take_one(pattern, static_cast<unsigned char>(text.front()))) {
      text.remove_prefix(1);
    } else if (after_star) {
      pattern = *after_star;
      text_at_star.remove_prefix(1);
      text = text_at_star;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

std::vector<std::string> expand_wildcards(const std::vector<std::string>& paths) {
  std::vector<std::string> expanded;
  for (const std::string& path : paths) {
    if (std::error_code missing;
        path.find_first_of("*?") == std::string::npos || fs::exists(Path(path), missing)) {
      expanded.push_back(path);
      continue;
    }
    std::vector<std::string> found;
    add_matches("", path, found);
    if (found.empty()) fail("{}: no file matches it", printable(path));
    std::ranges::sort(found);
    expanded.insert(expanded.end(), found.begin(), found.end());
  }
  return expanded;
}

}  // namespace vkpool
