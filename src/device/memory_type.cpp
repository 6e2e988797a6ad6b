#include "device/memory_type.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/text.h"
#include "core/vulkan_flags.h"

namespace vkpool {

Outcome<uint32_t> choose_memory_type(const DeviceInfo& device, uint32_t type_bits,
                                     uint32_t required, uint32_t preferred) {
  if (device.ideal) return 0U;

  constexpr uint32_t kAmdFlags = memory_flag::kDeviceCoherent | memory_flag::kDeviceUncached;
  uint32_t wanted = required | preferred;
  if ((wanted & kAmdFlags) != 0) wanted |= kAmdFlags;  // Drivers set the two together.
  const uint32_t unwanted =
      (memory_flag::kProtected | memory_flag::kLazilyAllocated | kAmdFlags) & ~wanted;

  uint32_t best = 0;
  int best_score = -1;
  for (uint32_t index = 0; index < device.types.size(); ++index) {
    const uint32_t flags = device.types[index].flags;
    const bool suits =
        (required & ~flags) == 0 && (type_bits >> index & 1) != 0 && (flags & unwanted) == 0;
    if (const int score = std::popcount(flags & preferred); suits && score > best_score) {
      best = index;
      best_score = score;
    }
  }
  if (best_score >= 0) return best;

  std::vector<std::string> reasons;
  for (uint32_t index = 0; index < device.types.size(); ++index) {
    const uint32_t flags = device.types[index].flags;
    if ((required & ~flags) != 0) {
      reasons.push_back(
          fmt::format("type {} lacks {}", index, format_flags(FlagSet::memory, required & ~flags)));
    } else if ((type_bits >> index & 1) == 0) {
      reasons.push_back(fmt::format("type {} cannot hold this resource", index));
    } else {
      reasons.push_back(fmt::format("type {} is {}, which was not asked for", index,
                                    format_flags(FlagSet::memory, flags & unwanted)));
    }
  }
  return Failure{Status::no_memory_type,
                 fmt::format("no memory type offers {}: {}",
                             format_flags(FlagSet::memory, required), join(reasons, "; "))};
}

std::vector<uint32_t> fallback_types(const DeviceInfo& device, uint32_t type_bits,
                                     uint32_t required, uint32_t preferred, uint32_t chosen) {
  std::vector<uint32_t> types;
  for (;;) {
    for (uint32_t index = 0; index < device.types.size(); ++index) {
      const MemoryType& type = device.types[index];
      if (is_lazy(type) || type.heap == device.types[types.empty() ? chosen : types.back()].heap)
        type_bits &= ~(1U << index);
    }
    const Outcome<uint32_t> next = choose_memory_type(device, type_bits, required, preferred);
    if (!next || device.ideal) return types;
    types.push_back(*next);
  }
}

bool is_device_local(const MemoryType& type) {
  return (type.flags & memory_flag::kDeviceLocal) != 0;
}

/// A card with memory of its own also offers system memory, which is not device-local.
bool has_unified_memory(const DeviceInfo& device) {
  const auto is_mappable = [](const MemoryType& type) {
    return (type.flags & memory_flag::kHostVisible) != 0;
  };
  return device.integrated || (std::ranges::all_of(device.types, is_device_local) &&
                               std::ranges::any_of(device.types, is_mappable));
}

bool is_lazy(const MemoryType& type) { return (type.flags & memory_flag::kLazilyAllocated) != 0; }

bool is_non_coherent(const MemoryType& type) {
  return (type.flags & (memory_flag::kHostVisible | memory_flag::kHostCoherent)) ==
         memory_flag::kHostVisible;
}

}  // namespace vkpool
