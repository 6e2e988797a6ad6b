#pragma once

#include "core/json_file.h"
#include "vkpool/device.h"

namespace vkpool {

/// Null for no limit.
inline Json limit_json(uint64_t limit) { return limit == kUnlimited ? Json() : Json(limit); }

/// As in a report's `devices`, and in a profile.
Json to_json(const DeviceInfo& device);

}  // namespace vkpool
