#include "runtime/own_resource.h"

namespace vkpool {

VkResult bind_memory(const Context& context, VkBuffer buffer, VkImage image, VkDeviceMemory memory,
                     uint64_t offset, const void* next) {
  const DeviceCalls& vk = context.vk();
  if (next == nullptr) {
    return image != VK_NULL_HANDLE
               ? vk.vkBindImageMemory(context.device(), image, memory, offset)
               : vk.vkBindBufferMemory(context.device(), buffer, memory, offset);
  }
  if (vk.vkBindBufferMemory2 == nullptr || vk.vkBindImageMemory2 == nullptr)
    return VK_ERROR_EXTENSION_NOT_PRESENT;
  if (image != VK_NULL_HANDLE) {
    const VkBindImageMemoryInfo info{VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, next, image, memory,
                                     offset};
    return vk.vkBindImageMemory2(context.device(), 1, &info);
  }
  const VkBindBufferMemoryInfo info{VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO, next, buffer, memory,
                                    offset};
  return vk.vkBindBufferMemory2(context.device(), 1, &info);
}

OwnResource::OwnResource(const Context& context, const VkBufferCreateInfo& info)
    : context_(context) {
  if (info.size == 0) fail("the buffer's size is 0");
  require_success(
      context.vk().vkCreateBuffer(context.device(), &info, context.callbacks(), &buffer_),
      "vkCreateBuffer");
}

OwnResource::OwnResource(const Context& context, const VkImageCreateInfo& info)
    : context_(context) {
  if (info.extent.width == 0 || info.extent.height == 0 || info.extent.depth == 0 ||
      info.mipLevels == 0 || info.arrayLayers == 0)
    fail("the image has a side, a number of mips or a number of layers of 0");
  require_success(context.vk().vkCreateImage(context.device(), &info, context.callbacks(), &image_),
                  "vkCreateImage");
}

OwnResource::~OwnResource() {
  if (owns_) context_.destroy_own(buffer_, image_);
}

}  // namespace vkpool
