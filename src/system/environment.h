#pragma once

#include <optional>
#include <string>

#include "system/platform.h"

namespace vkpool {

/// Returns std::nullopt if the variable is unset or empty.
std::optional<std::string> environment(const char* name);
/// Sets it for this process and for the programs that it starts.
void set_environment(const char* name, const std::string& value);

/// Adds to the front of a list such as PATH. `usual` is what the list means while it is unset.
inline void put_first(const char* name, const std::string& value, const std::string& usual = "") {
  const std::string others = environment(name).value_or(usual);
  set_environment(name, others.empty() ? value : value + std::string(kListSeparator) + others);
}

}  // namespace vkpool
