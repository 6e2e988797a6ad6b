#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "vkpool/device.h"
#include "vulkan/api.h"

namespace vkpool {

/// A physical device.
struct Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  uint32_t index = 0;
  /// What both it and the instance support.
  uint32_t api_version = 0;
  DeviceInfo info;
  std::vector<std::string> extensions;
  uint32_t queue_family = 0;
  bool graphics_queue = false;
  /// Why it cannot replay; empty if it can.
  std::string unusable;

  bool offers(std::string_view extension) const;
  /// `selector` is an index or a part of the name, and `kind` a value of `--device-type`. Either
  /// may be empty.
  bool matches(std::string_view selector, std::string_view kind) const;
};

Adapter describe_adapter(VkPhysicalDevice handle, uint32_t index, uint32_t instance_version,
                         const std::vector<std::string>& layers);

/// The best one that matches. Throws a DeviceError that lists what there is.
const Adapter& select_adapter(const std::vector<Adapter>& adapters, std::string_view selector,
                              std::string_view kind);

}  // namespace vkpool
