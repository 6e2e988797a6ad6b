#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/options.h"

namespace vkpool {

/// A range has at most 2^kFinestLevel values in each doubling.
inline constexpr int kFinestLevel = 4;

/// The values in "a|b", "a,b", "low..high" or "low..high:step", spelled as an option takes them. A
/// range without a step has its ends, and 2^`level` round values in each doubling. Throws an
/// InputError.
std::vector<std::string> values_in(const OptionSpec& spec, std::string_view text, int level);

/// Whether two spellings mean the same. Throws an InputError.
bool same_value(const OptionSpec& spec, const std::string& one, const std::string& other);

}  // namespace vkpool
