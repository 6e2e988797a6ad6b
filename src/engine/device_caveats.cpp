#include "engine/device_caveats.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/vulkan_flags.h"

namespace vkpool {
namespace {

bool is_device_local(const MemoryType& type) {
  return (type.flags & memory_flag::kDeviceLocal) != 0;
}

/// A card with memory of its own also offers system memory, which is not device-local.
bool has_unified_memory(const DeviceInfo& device) {
  const auto is_mappable = [](const MemoryType& type) {
    return (type.flags & memory_flag::kHostVisible) != 0;
  };
  return device.kind == "integrated-gpu" || (std::ranges::all_of(device.types, is_device_local) &&
                                             std::ranges::any_of(device.types, is_mappable));
}

/// On unified memory every buffer lands in a host-visible type, whether it is mapped or not.
bool was_recorded_on_unified_memory(const Trace& trace) {
  const auto is_image = [](const RequestSpec& spec) { return spec.image != kNone; };
  return !trace.reservations.empty() && !std::ranges::all_of(trace.specs, is_image) &&
         std::ranges::all_of(trace.specs, [&](const RequestSpec& spec) {
           return is_image(spec) || ((spec.memory & memory_flag::kHostVisible) != 0 &&
                                     (spec.prefer & memory_flag::kDeviceLocal) != 0);
         });
}

bool leans_on_system_memory(const DeviceInfo& device, const Figures& figures) {
  return std::ranges::any_of(device.types, [&](const MemoryType& type) {
    return !is_device_local(type) && type.heap < figures.heaps.size() &&
           figures.heaps[type.heap].peak_reserved_bytes > device.heaps[type.heap].size / 4;
  });
}

}  // namespace

void add_device_caveats(const Trace& trace, const DeviceInfo& device, Result& result) {
  // A software driver only stands in for other devices, so whether a trace fits it does not matter.
  if (device.ideal || device.kind == "cpu") return;
  const bool unified = has_unified_memory(device);
  if (!unified && was_recorded_on_unified_memory(trace)) {
    result.caveats.push_back(
        {caveat_kind::kMemoryGuessed,
         fmt::format("The recording device had unified memory, so every buffer is taken to need "
                     "host-visible memory. On {} the program may choose other heaps, so the "
                     "figures for each heap, and what fits, are a guess.",
                     device.id)});
  }
  if (!result.budget_bytes && (unified || leans_on_system_memory(device, result.figures))) {
    result.caveats.push_back(
        {caveat_kind::kSharedHeap,
         fmt::format("On {}, {} is shared with the system, and an app gets only part of "
                     "it. The headroom is an upper bound; give your real share with --budget.",
                     device.id, unified ? "the memory" : "the host-visible heap")});
  }
}

}  // namespace vkpool
