#pragma once

#include <cstddef>
#include <cstdint>

#include "vulkan/context.h"

namespace vkpool {

/// A mapped, coherent buffer with memory of its own. It is the only kind of memory that vkpool maps
/// or takes for itself.
class Scratch {
 public:
  /// Throws CallFailed.
  Scratch(Context& context, uint64_t bytes);

  VkBuffer buffer() const { return buffer_.get(); }
  std::byte* bytes() const { return static_cast<std::byte*>(mapped_); }

 private:
  Owned<VkBuffer> buffer_;
  Owned<VkDeviceMemory> memory_;
  void* mapped_ = nullptr;
};

}  // namespace vkpool
