#pragma once

#include <cstdint>
#include <vector>

#include "trace/lifetimes.h"

namespace vkpool {

/// Something that needs a fixed offset for a known time.
using Buffer = LifetimeRow;

/// The offset of each buffer or item, in their order.
using Offsets = std::vector<uint64_t>;

}  // namespace vkpool
