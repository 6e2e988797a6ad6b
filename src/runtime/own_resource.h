#pragma once

#include "runtime/memory_order.h"
#include "vulkan/resource.h"

namespace vkpool {

/// One of the two handles is null. `next` needs Vulkan 1.1 or VK_KHR_bind_memory2.
VkResult bind_memory(const Context& context, VkBuffer buffer, VkImage image, VkDeviceMemory memory,
                     uint64_t offset, const void* next = nullptr);

/// A buffer or an image that is made exactly as the application describes it, with no lock held.
class OwnResource {
 public:
  /// These two throw CallFailed.
  OwnResource(const Context& context, const VkBufferCreateInfo& info);
  OwnResource(const Context& context, const VkImageCreateInfo& info);
  OwnResource(const OwnResource&) = delete;
  OwnResource& operator=(const OwnResource&) = delete;
  ~OwnResource();

  /// Returns an order that says what the memory is for, and nothing yet of its type.
  MemoryOrder order_for(const VkBufferCreateInfo& info, bool /*with_description*/) const {
    return order_for(Occupant::of(info));
  }
  MemoryOrder order_for(const VkImageCreateInfo& info, bool with_description) const {
    return order_for(Occupant::of(info, with_description));
  }
  VkBuffer buffer() const { return buffer_; }
  VkImage image() const { return image_; }
  /// Someone else destroys it from now on.
  void release() { owns_ = false; }
  VkBuffer handle(const VkBufferCreateInfo& /*info*/) const { return buffer_; }
  VkImage handle(const VkImageCreateInfo& /*info*/) const { return image_; }

 private:
  MemoryOrder order_for(Occupant occupant) const {
    return {.needs = requirements_of(context_, buffer_, image_),
            .occupant = std::move(occupant),
            .terms = {buffer_, image_}};
  }

  const Context& context_;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  VkImage image_ = VK_NULL_HANDLE;
  bool owns_ = true;
};

}  // namespace vkpool
