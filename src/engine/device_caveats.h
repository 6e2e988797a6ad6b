#pragma once

#include "core/result.h"
#include "trace/trace.h"
#include "vkpool/device.h"

namespace vkpool {

/// Adds what keeps "it fits this device" from being the whole truth.
void add_device_caveats(const Trace& trace, const DeviceInfo& device, Result& result);

}  // namespace vkpool
