#include "device/device_json.h"

#include "core/vulkan_flags.h"

namespace vkpool {

Json to_json(const DeviceInfo& device) {
  const DeviceLimits& limits = device.limits;
  Json json{{"id", device.id},
            {"name", device.name},
            {"type", device.kind},
            {"driver", device.driver},
            {"limits",
             {{"maxMemoryAllocationCount", limit_json(limits.max_allocation_count)},
              {"maxMemoryAllocationSize", limit_json(limits.max_allocation_size)},
              {"maxBufferSize", limit_json(limits.max_buffer_size)},
              {"bufferImageGranularity", limits.granularity},
              {"nonCoherentAtomSize", limits.atom_size},
              {"minStorageBufferOffsetAlignment", limits.storage_offset_alignment}}}};
  for (const MemoryHeap& heap : device.heaps) {
    json["heaps"].push_back(
        {{"size_bytes", limit_json(heap.size)}, {"device_local", heap.device_local}});
  }
  for (const MemoryType& type : device.types) {
    const std::string flags = type.flags == 0 ? "" : format_flags(FlagSet::memory, type.flags);
    json["memory_types"].push_back({{"heap", type.heap}, {"flags", split(flags, ", ")}});
  }
  if (!device.source.empty()) json["source"] = device.source;
  return json;
}

}  // namespace vkpool
