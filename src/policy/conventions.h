#pragma once

#include <algorithm>

#include "core/options.h"
#include "vkpool/policy.h"

// What suballocating policies do alike, where their own rules are silent.

namespace vkpool {

/// A `separate` request gets a block of exactly its size, released on return, and leaves the pool
/// untouched.
inline constexpr uint64_t kOwnBlock = UINT64_MAX;

inline std::optional<Placement> place_in_own_block(Backing& backing, const Request& request) {
  const auto block = backing.acquire_dedicated(request.size);
  return block ? std::optional(Placement{*block, 0, kOwnBlock}) : std::nullopt;
}

/// Returns false if the placement has no block of its own.
inline bool release_own_block(Backing& backing, const Placement& placement) {
  if (placement.token == kOwnBlock) backing.release(placement.block);
  return placement.token == kOwnBlock;
}

/// What to ask of an allocator that only guarantees offsets in multiples of `grain`, so that an
/// aligned offset lies inside the result.
inline uint64_t padded_size(const Request& request, uint64_t grain) {
  return request.size + std::max(request.alignment, grain) - grain;
}

inline constexpr OptionSpec kBlockOption{
    "block", OptionType::size, "16MB", "the least size of a block", 64, "256KB..256MB"};

/// Returns `usual`, capped at the device's largest allocation, but never less than `needed`.
inline uint64_t block_size_for(const Backing& backing, uint64_t usual, uint64_t needed) {
  return std::max(std::min(usual, backing.limits().max_allocation_size) / 64 * 64, needed);
}

}  // namespace vkpool
