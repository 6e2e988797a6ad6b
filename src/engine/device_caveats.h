#pragma once

#include "core/result.h"
#include "trace/trace.h"
#include "vkpool/device.h"

namespace vkpool {

/// Adds the caveats that qualify a claim that the trace fits this device.
void add_device_caveats(const Trace& trace, const DeviceInfo& device, Result& result);

/// `images` are those of the trace that the device made as buffers.
void add_stand_in_caveat(const Trace& trace, const std::vector<uint32_t>& images,
                         const DeviceInfo& device, Result& result);

}  // namespace vkpool
