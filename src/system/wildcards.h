#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace vkpool {

/// Whether `text` equals `pattern`, or matches it as POSIX's fnmatch would, which Windows lacks.
bool matches_pattern(std::string_view pattern, std::string_view text);

/// Replaces each path that has * or ? and does not exist by the files that match it, in order of
/// name. Windows' shells leave this to the program. Throws an InputError if none matches.
std::vector<std::string> expand_wildcards(const std::vector<std::string>& paths);

}  // namespace vkpool
