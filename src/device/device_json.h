#pragma once

#include "core/json_file.h"
#include "vkpool/device.h"

namespace vkpool {

/// Returns JSON null for `kUnlimited`.
inline Json limit_json(uint64_t limit) { return limit == kUnlimited ? Json() : Json(limit); }

/// Writes the form used in a report's `devices` and in a device profile.
Json to_json(const DeviceInfo& device);

/// Reads a device's `sparse_binding`, which may be absent or null. Throws an InputError.
std::optional<SparseLimits> read_sparse_limits(const Json& device);

}  // namespace vkpool
