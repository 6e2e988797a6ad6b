#pragma once

#include <optional>

#include "core/options.h"
#include "vkpool/policy.h"

namespace vkpool {

inline constexpr OptionSpec kTrimOption{"trim", OptionType::flag, "false",
                                        "when memory is refused, clear the cache and try again"};

inline std::optional<BlockId> acquire_or_trim(Backing& backing, Policy& policy, uint64_t size,
                                              bool trim) {
  const auto block = backing.acquire(size);
  if (block || !trim) return block;
  policy.clear();
  backing.clear_other_pools();
  return backing.acquire(size);
}

}  // namespace vkpool
