#pragma once

#include <volk.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "vkpool/status.h"

namespace vkpool {

/// Carries a refused Vulkan call up to the Device interface, where it becomes a returned value.
class CallFailed : public std::runtime_error {
 public:
  explicit CallFailed(Failure failure)
      : std::runtime_error(failure.message), failure_(std::move(failure)) {}
  const Failure& failure() const { return failure_; }

 private:
  Failure failure_;
};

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
