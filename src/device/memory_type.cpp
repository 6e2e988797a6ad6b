#include "device/memory_type.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/text.h"
#include "core/vulkan_flags.h"

namespace vkpool {
namespace {

uint32_t special_flags_beside(uint32_t wanted) {
  if ((wanted & kAmdMemoryFlags) != 0) wanted |= kAmdMemoryFlags;
  return (memory_flag::kProtected | memory_flag::kLazilyAllocated | kAmdMemoryFlags) & ~wanted;
}

}  // namespace

uint32_t ordinary_types(const std::vector<MemoryType>& types, uint32_t wanted) {
  uint32_t bits = 0;
  for (uint32_t index = 0; index < types.size(); ++index) {
    if ((types[index].flags & special_flags_beside(wanted)) == 0) bits |= 1U << index;
  }
  return bits;
}

std::optional<uint32_t> best_memory_type(const std::vector<MemoryType>& types, uint32_t type_bits,
                                         const TypeWishes& wishes) {
  std::optional<uint32_t> best;
  int fewest = INT32_MAX;
  for (uint32_t index = 0; index < types.size(); ++index) {
    const uint32_t flags = types[index].flags;
    if ((type_bits >> index & 1) == 0 || (wishes.required & ~flags) != 0) continue;
    if ((wishes.preferred & ~flags) == 0 && (wishes.unwanted & flags) == 0) return index;
    const int faults =
        std::popcount(uint64_t{wishes.preferred & ~flags} << 32 | (wishes.unwanted & flags));
    if (faults >= fewest) continue;
    best = index;
    fewest = faults;
  }
  return best;
}

Outcome<uint32_t> choose_memory_type(const DeviceInfo& device, uint32_t type_bits,
                                     uint32_t required, uint32_t preferred) {
  if (device.ideal) return 0U;
  const uint32_t ordinary = ordinary_types(device.types, required | preferred);
  if (const auto best = best_memory_type(device.types, type_bits & ordinary, {required, preferred}))
    return *best;

  const uint32_t unwanted = special_flags_beside(required | preferred);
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

bool follows_preference(const Requirements& needs, const MemoryType& type) {
  return needs.prefers_dedicated && !is_non_coherent(type);
}

bool is_non_coherent(const MemoryType& type) {
  return (type.flags & (memory_flag::kHostVisible | memory_flag::kHostCoherent)) ==
         memory_flag::kHostVisible;
}

}  // namespace vkpool
