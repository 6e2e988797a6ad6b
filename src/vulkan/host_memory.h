#pragma once

#include <atomic>
#include <cstdint>

#include "vulkan/api.h"

namespace vkpool {

/// Serves and counts the host memory that a driver takes for its own bookkeeping.
class HostMemory {
 public:
  HostMemory();
  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;

  const VkAllocationCallbacks* callbacks() const { return &callbacks_; }
  uint64_t peak_bytes() const { return peak_bytes_; }
  uint64_t allocations() const { return allocations_; }

 private:
  static VKAPI_ATTR void* VKAPI_CALL allocate(void* self, size_t size, size_t alignment,
                                              VkSystemAllocationScope scope);
  static VKAPI_ATTR void* VKAPI_CALL reallocate(void* self, void* original, size_t size,
                                                size_t alignment, VkSystemAllocationScope scope);
  static VKAPI_ATTR void VKAPI_CALL release(void* self, void* memory);

  VkAllocationCallbacks callbacks_;
  // The counters are atomic because drivers call from their own threads.
  std::atomic<uint64_t> bytes_ = 0;
  std::atomic<uint64_t> peak_bytes_ = 0;
  std::atomic<uint64_t> allocations_ = 0;
};

}  // namespace vkpool
