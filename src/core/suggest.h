#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace vkpool {

/// The name that `typed` is most likely a slip for, if any is close.
std::optional<std::string> closest(std::string_view typed, const std::vector<std::string>& names);

/// "unknown policy 'bmup': did you mean 'bump'?", or the list of names when none is close.
std::string unknown_name(std::string_view what, std::string_view typed,
                         const std::vector<std::string>& names);

/// The `name` of each entry in a table.
template <typename Table>
std::vector<std::string> names_of(const Table& table) {
  std::vector<std::string> names;
  names.reserve(std::size(table));
  for (const auto& entry : table) names.emplace_back(entry.name);
  return names;
}

}  // namespace vkpool
