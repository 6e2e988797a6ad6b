#include "vulkan/memory.h"

#include "vulkan/structures.h"

namespace vkpool {

void MemorySource::allocate(DeviceMemory& memory, MemoryChain chain) {
  VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, chain.next, memory.size,
                            memory.type};
  // Vulkan allows each structure once, and the application's own wins.
  const auto add = [&](const auto& structure) {
    if (find_in_chain(chain.next, structure.sType) == nullptr) info.pNext = &structure;
  };
  const VkMemoryDedicatedAllocateInfo dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                                info.pNext, chain.image, chain.buffer};
  if (chain.buffer != VK_NULL_HANDLE || chain.image != VK_NULL_HANDLE) add(dedicated);
  const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, info.pNext,
                                        VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  if (chain.device_address) add(flags);
  context_.counted(Call::allocate_memory, context_.vk().vkAllocateMemory, context_.device(), &info,
                   context_.callbacks(), &memory.handle);
}

void MemorySource::free(const DeviceMemory& memory) {
  context_.counted(Call::free_memory, context_.vk().vkFreeMemory, context_.device(), memory.handle,
                   context_.callbacks());
}

}  // namespace vkpool
