#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.h"
#include "device/bind_cost.h"
#include "device/probe.h"
#include "vkpool/device.h"

// All that the rest of vkpool knows of a real driver, so that it builds without Vulkan's headers.

namespace vkpool {

struct VulkanOptions {
  bool validate = false;
  std::vector<std::string> layers;
  /// Instance or device extensions; each is enabled where it is offered.
  std::vector<std::string> extensions;
};

struct DeviceListing {
  /// The shortest value of `--device` that selects this device.
  std::string selector;
  DeviceInfo info;
  bool is_default = false;
  /// Says why this device cannot run a replay. It is empty if the device is usable.
  std::string unusable;
  std::vector<Probe> probes;
  std::optional<BindCost> bind_cost;
};

/// One physical device of a real Vulkan driver. Its methods throw a DeviceError.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual const DeviceInfo& info() const = 0;
  /// Opens a logical device, lends it to `work` and closes it again. With `device_addresses`, all
  /// its memory can hold buffers that have that usage.
  virtual DriverReport with_device(bool device_addresses,
                                   const std::function<void(Device&)>& work) = 0;
};

// src/vulkan defines these two, and src/no_vulkan does in a build of the simulator alone.
// `selector` is an index or a part of a name, and `kind` is a value of `--device-type`. Either may
// be empty. Both throw a DeviceError.

std::unique_ptr<Driver> open_driver(const VulkanOptions& options, std::string_view selector,
                                    std::string_view kind);
std::vector<DeviceListing> list_real_devices(const VulkanOptions& options,
                                             std::string_view selector, std::string_view kind);

}  // namespace vkpool
