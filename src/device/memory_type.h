#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/vulkan_flags.h"
#include "vkpool/device.h"

namespace vkpool {

/// Stands in for a `ResourceId` when memory is dedicated to a resource that the application made.
inline constexpr ResourceId kCallersResource = UINT32_MAX - 1;

/// Drivers set these two together.
inline constexpr uint32_t kAmdMemoryFlags =
    memory_flag::kDeviceCoherent | memory_flag::kDeviceUncached;

/// Returns a bit for each type that has no special purpose, other than one among `wanted`.
uint32_t ordinary_types(const std::vector<MemoryType>& types, uint32_t wanted);

/// Which memory types will do, and which are better.
struct TypeWishes {
  uint32_t required = 0;
  uint32_t preferred = 0;
  uint32_t unwanted = 0;
};

/// Of the types in `type_bits` with the required properties, returns the first that lacks the
/// fewest preferred ones and has the fewest unwanted ones, counted together.
std::optional<uint32_t> best_memory_type(const std::vector<MemoryType>& types, uint32_t type_bits,
                                         const TypeWishes& wishes);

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

/// Whether a resource that only prefers dedicated memory gets it. In non-coherent memory it does
/// not, since a fallback to shared memory would need another size.
bool follows_preference(const Requirements& needs, const MemoryType& type);

/// Whether the host must flush this type in atoms, which neighbours must then not share.
bool is_non_coherent(const MemoryType& type);

}  // namespace vkpool
