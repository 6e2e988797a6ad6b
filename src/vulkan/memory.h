#pragma once

#include "vulkan/context.h"

namespace vkpool {

/// One VkDeviceMemory.
struct DeviceMemory {
  VkDeviceMemory handle = VK_NULL_HANDLE;
  uint64_t size = 0;
  uint32_t type = 0;
  bool dedicated = false;
  void* mapped = nullptr;
};

/// What vkAllocateMemory is told besides the type and the size.
struct MemoryChain {
  /// The resource that the memory is dedicated to, if any.
  VkBuffer buffer = VK_NULL_HANDLE;
  VkImage image = VK_NULL_HANDLE;
  bool device_address = false;
  const void* next = nullptr;
};

/// Calls vkAllocateMemory and vkFreeMemory. An application's allocator adds its own say to that.
class MemorySource {
 public:
  explicit MemorySource(Context& context) : context_(context) {}
  virtual ~MemorySource() = default;

  /// Sets the memory's handle. Throws CallFailed.
  virtual void allocate(DeviceMemory& memory, MemoryChain chain);
  virtual void free(const DeviceMemory& memory);

 protected:
  Context& context() const { return context_; }

 private:
  Context& context_;
};

}  // namespace vkpool
