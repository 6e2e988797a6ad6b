#pragma once

#include <span>

#include "plan/search/part.h"

namespace vkpool {

/// Gives each item, in this order, the lowest free offset; pinned items go first. It handles any
/// part whose pins are legal. Returns std::nullopt if stopped.
std::optional<Offsets> first_fit(const Part& part, std::vector<uint32_t> order, Effort& effort);

/// Runs first fit on the items in `order`, around the `fixed` items, which keep their `offsets`.
bool fit_around(const Part& part, std::span<const uint32_t> order, std::span<const uint32_t> fixed,
                Offsets& offsets, Effort& effort);

/// The order of the usual greedy planner.
std::vector<uint32_t> largest_first(const Part& part);

}  // namespace vkpool
