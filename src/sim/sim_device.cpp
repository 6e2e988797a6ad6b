#include "sim/sim_device.h"

#include "core/flags.h"

namespace vkpool {

DeviceInfo ideal_device_info() {
  return {
      .id = "sim",
      .name = "the ideal device",
      .kind = "simulated",
      .heaps = {MemoryHeap{}},
      .types = {{0, memory_flag::kDeviceLocal | memory_flag::kHostVisible |
                        memory_flag::kHostCoherent | memory_flag::kHostCached}},
      .ideal = true,
  };
}

Outcome<CreatedResource> SimDevice::create(const ResourceDesc& desc) {
  return CreatedResource{.requirements = rules_.require(desc).value_or(
                             Requirements{desc.size, info_.limits.storage_offset_alignment})};
}

}  // namespace vkpool
