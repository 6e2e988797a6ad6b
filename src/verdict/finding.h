#pragma once

#include <cstdint>
#include <string>

namespace vkpool {

enum class Severity : uint8_t {
  info,
  /// Marks the finding that the reader should act on.
  advice,
  /// Marks a detail that few readers need.
  aside,
  good,
  warning,
  bad,
};

/// One conclusion, in plain words.
struct Finding {
  std::string text;
  Severity severity = Severity::info;
  /// Scripts match a profile's findings by this word. Other findings have none.
  std::string kind;
  /// If this is set, a report shows the finding under this policy's name.
  std::string policy;
};

}  // namespace vkpool
