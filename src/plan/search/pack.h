#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "plan/problem.h"
#include "plan/search/part.h"

namespace vkpool {

struct Packing {
  Offsets offsets;
  uint64_t height = 0;
  /// A proven lower bound on the height. The search may have raised it above the peak load.
  uint64_t bound = 0;
};

/// Called between turns with the best height so far and the bound. Return false to stop.
using KeepPacking = std::function<bool(uint64_t height, uint64_t bound)>;

/// The best plan for one arena that it finds before it is stopped. With a `capacity` it stops at
/// the first plan that fits, or on proving that none does. The pins must be legal among themselves,
/// and all sizes and alignments must add up to less than 2^62. `paging` is not for buffers with
/// pins or gaps.
Packing pack(std::span<const Buffer> buffers, std::optional<uint64_t> capacity, Effort& effort,
             const KeepPacking& go_on, Paging paging = {});

/// The usual greedy plan, as a reference: largest first, each at the lowest free offset.
Packing pack_greedily(std::span<const Buffer> buffers);

/// The bound that needs no search.
uint64_t plain_bound(std::span<const Buffer> buffers);

}  // namespace vkpool
