#include "sim/sim_device.h"

#include "core/vulkan_flags.h"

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
      .sparse = SparseLimits{},
  };
}

Outcome<CreatedResource> SimDevice::create(const ResourceDesc& desc) {
  // The ideal device is exact by definition, whereas a profile only approximates a real device.
  if (!info_.ideal && !rules_.is_exact_for(desc)) info_.estimate = true;
  Requirements needs =
      rules_.require(desc).value_or(Requirements{desc.size, info_.limits.storage_offset_alignment});
  // Vulkan offers lazily allocated memory to transient attachments alone.
  if (!desc.image || (desc.usage & kTransientUsage) == 0) needs.type_bits &= ~lazy_types_;
  return CreatedResource{.requirements = needs};
}

}  // namespace vkpool
