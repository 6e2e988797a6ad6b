#pragma once

#include <volk.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace vkpool {

/// A device that takes longer than this over our own work counts as lost.
inline constexpr uint64_t kFenceTimeoutNs = 120'000'000'000;

void load_device_table(VolkDeviceTable& table, VkDevice device, PFN_vkGetDeviceProcAddr load);

std::string result_name(VkResult result);
/// Throws CallFailed on an error.
void require_success(VkResult result, std::string_view call);

/// Runs Vulkan's two-call enumeration.
template <typename T, typename Function, typename... Args>
std::vector<T> enumerate(Function function, Args... args) {
  uint32_t count = 0;
  function(args..., &count, nullptr);
  std::vector<T> items(count);
  function(args..., &count, items.data());
  items.resize(count);
  return items;
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings);

}  // namespace vkpool
