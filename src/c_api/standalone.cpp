// What the runtime library has in place of the parts that need other people's libraries.

#include <algorithm>

#include "core/text.h"
#include "policy/registry.h"

namespace vkpool {

/// Without Unicode's tables, only ASCII is known to be harmless.
std::string printable(std::string_view text) {
  std::string plain(text);
  std::ranges::replace_if(
      plain, [](char c) { return c < ' ' || c > '~'; }, '?');
  return plain;
}

std::string quote(std::string_view text) {
  constexpr size_t kMostBytes = 200;
  return "'" + printable(text.substr(0, kMostBytes)) + (text.size() > kMostBytes ? "...'" : "'");
}

PolicyInfo vma_policy() {
  return {.name = "vma",
          .unavailable = "the runtime library does not contain VMA; link VMA itself"};
}

}  // namespace vkpool
