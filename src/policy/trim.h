#pragma once

#include <optional>

#include "core/options.h"
#include "vkpool/policy.h"

namespace vkpool {

inline constexpr OptionSpec kTrimOption{"trim", OptionType::flag, "false",
                                        "when memory is refused, clear the cache and try again"};

/// `attempt` must return a std::optional.
template <typename Attempt>
auto retry_after_trim(Backing& backing, Policy& policy, bool trim, Attempt attempt) {
  if (auto result = attempt(); result || !trim) return result;
  policy.clear();
  backing.clear_other_pools();
  return attempt();
}

inline std::optional<BlockId> acquire_or_trim(Backing& backing, Policy& policy, uint64_t size,
                                              bool trim) {
  return retry_after_trim(backing, policy, trim, [&] { return backing.acquire(size); });
}

}  // namespace vkpool
