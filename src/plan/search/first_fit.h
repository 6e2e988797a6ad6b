#pragma once

#include <span>

#include "plan/search/part.h"

namespace vkpool {

/// Gives each item, in this order, the lowest offset that is free; pinned ones go first. It handles
/// any part whose pins are legal. Nothing if it was stopped, unless it `must_finish`.
std::optional<Offsets> first_fit(const Part& part, std::vector<uint32_t> order, Effort& effort,
                                 bool must_finish);

/// The same for some items, around the `fixed` ones, which are where `offsets` has them.
bool fit_around(const Part& part, std::span<const uint32_t> order, std::span<const uint32_t> fixed,
                Offsets& offsets, Effort& effort, bool must_finish);

/// The order of the usual greedy planner.
std::vector<uint32_t> largest_first(const Part& part);

}  // namespace vkpool
