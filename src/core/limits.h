#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/result.h"
#include "core/units.h"

namespace vkpool {

/// What a result must meet. A value equal to its limit passes.
struct Limits {
  std::optional<Ratio> min_reuse_rate;
  std::optional<uint64_t> max_footprint;
  std::optional<Ratio> max_overhead;
};

/// A message for each limit that the result breaks, or cannot be shown to meet.
std::vector<std::string> broken_limits(const Result& result, const Limits& limits);

}  // namespace vkpool
