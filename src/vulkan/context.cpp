#include "vulkan/context.h"

#include <algorithm>

namespace vkpool {

const char* name_of(Call call) {
  constexpr std::array<const char*, kCallCount> kNames{
      "vkAllocateMemory",   "vkFreeMemory",
      "vkCreateBuffer",     "vkGetBufferMemoryRequirements2",
      "vkBindBufferMemory", "vkDestroyBuffer",
      "vkCreateImage",      "vkGetImageMemoryRequirements2",
      "vkBindImageMemory",  "vkDestroyImage",
      "vkQueueBindSparse",  "vkQueueSubmit"};
  return kNames[static_cast<size_t>(call)];
}

Context::Context(const Adapter& adapter, const BorrowedDevice& borrowed)
    : adapter_(adapter),
      callbacks_(borrowed.callbacks),
      borrowed_(true),
      device_(borrowed.device),
      queue_(borrowed.queue),
      sparse_queue_(borrowed.sparse_queue),
      table_(borrowed.functions),
      device_addresses_(borrowed.device_addresses) {}

Context::~Context() {
  if (!borrowed_) table_.vkDestroyDevice(device_, callbacks());
}

bool Context::is_signalled(VkFence fence) const {
  const VkResult status = table_.vkGetFenceStatus(device_, fence);
  if (status != VK_NOT_READY) require_success(status, "vkGetFenceStatus");
  return status == VK_SUCCESS;
}

bool Context::has_chosen_extensions() const {
  return std::ranges::any_of(extensions_, [](const std::string& name) {
    return name != VK_EXT_MEMORY_BUDGET_EXTENSION_NAME && name != "VK_KHR_portability_subset";
  });
}

bool Context::enabled(std::string_view extension) const {
  return std::ranges::count(extensions_, extension) > 0;
}

}  // namespace vkpool
