#pragma once

#include <cstdint>
#include <optional>

#include "vkpool/device.h"

namespace vkpool {

/// What it takes on a real device to make a view and wait for its bind. Times are medians.
struct BindCost {
  /// Fewer views than intended are made if the driver is slow or refuses.
  uint64_t views = 0;
  uint64_t pages_per_view = 0;
  double first_seconds = 0;
  /// Some drivers slow down as the number of bound ranges grows.
  double last_seconds = 0;
  /// The time to allocate as much memory as a view covers, for comparison.
  double allocation_seconds = 0;
};

/// Takes about a second at most. Returns std::nullopt if the device binds no view.
std::optional<BindCost> measure_bind_cost(Device& device);

}  // namespace vkpool
