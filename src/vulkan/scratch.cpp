#include "vulkan/scratch.h"

#include "core/vulkan_flags.h"
#include "device/memory_type.h"

namespace vkpool {
namespace {

VkMemoryAllocateInfo scratch_memory(const Context& context, VkBuffer buffer) {
  VkMemoryRequirements needs{};
  context.vk().vkGetBufferMemoryRequirements(context.device(), buffer, &needs);
  const Outcome<uint32_t> type =
      choose_memory_type(context.adapter().info, needs.memoryTypeBits,
                         memory_flag::kHostVisible | memory_flag::kHostCoherent, 0);
  if (!type) throw CallFailed(type.failure());
  return {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, *type};
}

}  // namespace

Scratch::Scratch(Context& context, uint64_t bytes)
    : buffer_(context, context.vk().vkCreateBuffer,
              VkBufferCreateInfo{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = bytes,
                                 .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | kTransferUsage},
              context.vk().vkDestroyBuffer, "vkCreateBuffer"),
      memory_(context, context.vk().vkAllocateMemory, scratch_memory(context, buffer_.get()),
              context.vk().vkFreeMemory, "vkAllocateMemory") {
  const DeviceCalls& vk = context.vk();
  require_success(vk.vkBindBufferMemory(context.device(), buffer_.get(), memory_.get(), 0),
                  "vkBindBufferMemory");
  require_success(vk.vkMapMemory(context.device(), memory_.get(), 0, bytes, 0, &mapped_),
                  "vkMapMemory");
}

}  // namespace vkpool
