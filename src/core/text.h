#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace vkpool {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
/// Joins two or more words as "a, b or c".
std::string join_alternatives(const std::vector<std::string>& words);
/// Returns text such as "'a', 'b' and 3 more". `total` also counts names that are not in `names`.
std::string list_names(const std::vector<std::string>& names, size_t total);
/// The non-empty pieces between any of the `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
bool remove_prefix(std::string_view& text, std::string_view prefix);
bool remove_suffix(std::string_view& text, std::string_view suffix);

bool is_ascii(std::string_view text);
/// Unicode NFC, so that a name is one name however its accents were stored. `text` is UTF-8.
std::string compose(std::string_view text);

/// Users' text as one inert line of UTF-8: control characters, direction overrides and invalid
/// bytes are spelled out as escapes.
std::string printable(std::string_view text);
/// Breaks up what a CI runner would take for a command in a line of its log.
std::string without_ci_commands(std::string line);
/// Returns the text printable, shortened and in single quotes, for use in messages.
std::string quote(std::string_view text);

/// Puts the word in single quotes if a POSIX shell would need them.
std::string shell_word(const std::string& word);
/// The same for a file, whose name must not look like an option.
std::string file_word(const std::string& file);

/// Terminal columns taken by printable text.
size_t display_width(std::string_view text);
/// Cuts printable text to at most `width` columns, ending in an ellipsis.
std::string shorten(std::string_view text, size_t width);
/// Makes a name printable, and short enough that it cannot swell a page.
std::string page_text(std::string_view text);

}  // namespace vkpool
