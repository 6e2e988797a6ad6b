#pragma once

#include <cstdint>

#include "vkpool/device.h"

namespace vkpool {

/// Stands in for a `ResourceId` when memory is dedicated to a resource that the application made.
inline constexpr ResourceId kCallersResource = UINT32_MAX - 1;

/// The first type that the resource allows with all `required` flags and the most `preferred`
/// ones. Special-purpose types are passed over unless asked for. A failure lists what each type
/// lacks.
Outcome<uint32_t> choose_memory_type(const DeviceInfo& device, uint32_t type_bits,
                                     uint32_t required, uint32_t preferred);

/// Returns the suitable types outside the heap of `chosen`, best first.
std::vector<uint32_t> fallback_types(const DeviceInfo& device, uint32_t type_bits,
                                     uint32_t required, uint32_t preferred, uint32_t chosen);

bool is_device_local(const MemoryType& type);
bool has_unified_memory(const DeviceInfo& device);

/// Whether the driver commits this type's memory only if a tile does not fit on the chip.
bool is_lazy(const MemoryType& type);

/// Whether the host must flush this type in atoms, which neighbours must then not share.
bool is_non_coherent(const MemoryType& type);

}  // namespace vkpool
