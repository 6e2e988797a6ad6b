#include "vulkan/context.h"

#include <algorithm>

#include "core/error.h"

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

void Context::require_address_flag(uint64_t buffer_usage, const char* flag) const {
  if ((buffer_usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0 && !device_addresses_)
    fail("a buffer with a device address needs {}", flag);
}

void Context::synchronise(std::span<const VkMappedMemoryRange> ranges, bool to_device) const {
  const auto function =
      to_device ? table_.vkFlushMappedMemoryRanges : table_.vkInvalidateMappedMemoryRanges;
  require_success(function(device_, static_cast<uint32_t>(ranges.size()), ranges.data()),
                  to_device ? "vkFlushMappedMemoryRanges" : "vkInvalidateMappedMemoryRanges");
}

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
