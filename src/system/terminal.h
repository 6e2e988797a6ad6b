#pragma once

#include <cstdio>
#include <optional>
#include <string_view>

namespace vkpool {

bool is_terminal(std::FILE* stream);
/// True for a terminal that can colour and erase text.
bool understands_escapes(std::FILE* stream);
/// False while a shell runs this process as a background job of that terminal.
bool is_in_foreground(std::FILE* stream);
/// Returns the number of columns, if `stream` is a terminal.
std::optional<size_t> terminal_width(std::FILE* stream);
/// Writes UTF-8 and flushes. Returns false on failure, with `errno` set.
bool write_text(std::FILE* stream, std::string_view text);

}  // namespace vkpool
