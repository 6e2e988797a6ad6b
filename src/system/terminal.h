#pragma once

#include <cstdio>
#include <optional>
#include <string>

namespace vkpool {

bool is_terminal(std::FILE* stream);
/// True for a terminal that can colour and erase text.
bool understands_escapes(std::FILE* stream);
/// False while a shell runs this process as a background job of that terminal.
bool is_in_foreground(std::FILE* stream);
/// Returns the number of columns, if `stream` is a terminal.
std::optional<size_t> terminal_width(std::FILE* stream);
/// Returns std::nullopt if the variable is unset or empty.
std::optional<std::string> environment(const char* name);

}  // namespace vkpool
