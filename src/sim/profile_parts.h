#pragma once

#include <array>

#include "sim/profile.h"

// What the readers of the different kinds of device profile share.

namespace vkpool {

inline constexpr std::array kLimitNames{
    "maxMemoryAllocationCount", "maxMemoryAllocationSize", "maxBufferSize",
    "bufferImageGranularity",   "nonCoherentAtomSize",     "minStorageBufferOffsetAlignment"};

/// These throw an InputError. Memory flags are a number or a list of names.
DeviceLimits read_limits(const Json& limits);
uint32_t read_memory_flags(const Json& type, const char* key);
void add_type(uint64_t heap, uint32_t flags, DeviceInfo& info);

/// Reads a report from vulkan.gpuinfo.org, a Vulkan Profiles file or the JSON of vulkaninfo.
DeviceProfile read_foreign_profile(const Json& json);

}  // namespace vkpool
