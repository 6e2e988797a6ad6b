#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "vulkan/functions.h"

namespace vkpool {

/// A device that takes longer than this over our own work counts as lost.
inline constexpr uint64_t kFenceTimeoutNs = 120'000'000'000;

/// A failure that has a Vulkan result as its cause.
class DriverFailed : public CallFailed {
 public:
  DriverFailed(Failure failure, VkResult result)
      : CallFailed(std::move(failure)), result_(result) {}
  VkResult result() const { return result_; }

 private:
  VkResult result_;
};

std::string result_name(VkResult result);
/// Throws DriverFailed on an error.
void require_success(VkResult result, std::string_view call);

/// Runs Vulkan's two-call enumeration.
template <typename T, typename Function, typename... Args>
std::vector<T> enumerate(Function function, Args... args) {
  uint32_t count = 0;
  if (function == nullptr) return {};
  function(args..., &count, nullptr);
  std::vector<T> items(count);
  function(args..., &count, items.data());
  items.resize(count);
  return items;
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings);

}  // namespace vkpool
