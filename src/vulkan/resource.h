#pragma once

#include <cstdint>
#include <vector>

#include "core/image_format.h"
#include "vkpool/resource.h"
#include "vulkan/context.h"

namespace vkpool {

/// A buffer or an image.
struct Resource {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkImage image = VK_NULL_HANDLE;
  /// Holds the usage that the resource was really created with.
  ResourceDesc desc;
  /// This is null for a buffer, and for a format that is newer than vkpool.
  const ImageFormat* format = nullptr;
  Requirements requirements;

  VkDeviceMemory memory = VK_NULL_HANDLE;
  uint32_t memory_type = 0;
  uint64_t offset = 0;
  /// True in a dedicated allocation, to which nothing else may be bound.
  bool has_memory_to_itself = false;
  /// A buffer over an image's bytes, for images that transfers cannot reach.
  VkBuffer alias = VK_NULL_HANDLE;
  uint64_t alias_size = 0;
  /// True for a view, whose `desc.size` is that of the request in it.
  bool sparse = false;
  /// The ranges that a view is still to be bound to.
  std::vector<VkSparseMemoryBind> unbound;
};

/// One of the two handles is null. Any thread may call this.
Requirements requirements_of(const Context& context, VkBuffer buffer, VkImage image);
/// Transfer usage is always added, so that `--verify` changes no figure. Throws CallFailed, also
/// for an image that the device does not support, unless its recorded size lets a buffer stand in.
Resource create_resource(Context& context, const ResourceDesc& desc);
/// Creates a buffer for sparse binding. Throws CallFailed.
Resource create_sparse_buffer(Context& context, uint64_t size, uint64_t usage);
void bind_resource(Context& context, Resource& resource);
void destroy_resource(Context& context, const Resource& resource);

}  // namespace vkpool
