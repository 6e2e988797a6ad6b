#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "vkpool/device.h"
#include "vulkan/api.h"

namespace vkpool {

/// A physical device.
struct Adapter {
  InstanceCalls calls;
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  uint32_t index = 0;
  /// The highest version that both the device and the instance support.
  uint32_t api_version = 0;
  DeviceInfo info;
  std::vector<std::string> extensions;
  /// A bit for each memory type that needs a feature which is not enabled.
  uint32_t unusable_types = 0;
  uint32_t queue_family = 0;
  bool graphics_queue = false;
  /// This is empty without sparse binding. `info` lacks its limits, which need a logical device.
  std::optional<uint32_t> sparse_queue_family;
  /// Says why this device cannot run a replay. It is empty if the device is usable.
  std::string unusable;

  /// The device must have VK_EXT_memory_budget enabled.
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budgets_now() const;
  bool offers(std::string_view extension) const;
  /// `selector` is an index or a part of the name, and `kind` a value of `--device-type`. Either
  /// may be empty.
  bool matches(std::string_view selector, std::string_view kind) const;
};

Adapter describe_adapter(const InstanceCalls& calls, VkPhysicalDevice handle, uint32_t index,
                         uint32_t instance_version, const std::vector<std::string>& layers);

/// Returns the best adapter that matches. Throws a DeviceError that lists the available adapters.
const Adapter& select_adapter(const std::vector<Adapter>& adapters, std::string_view selector,
                              std::string_view kind);

}  // namespace vkpool
