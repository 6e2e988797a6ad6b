#pragma once

#include <cstdint>
#include <string>

namespace vkpool {

enum class Severity : uint8_t {
  info,
  /// It is the one thing to act on.
  advice,
  /// It is a detail that few readers need.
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
  /// It is set if a report should show the finding under one policy's name.
  std::string policy;
};

}  // namespace vkpool
