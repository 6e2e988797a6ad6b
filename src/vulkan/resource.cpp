#include "vulkan/resource.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/vulkan_flags.h"
#include "vulkan/image.h"

namespace vkpool {
namespace {

/// A usage that needs an extension or a feature that is not enabled is replayed as storage.
uint64_t buffer_usage(const Context& context, uint64_t wanted) {
  if (context.is_borrowed()) return wanted | kTransferUsage;
  uint64_t allowed = (VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT << 1) - 1;
  if ((wanted & ~allowed) == 0) return wanted | kTransferUsage;
  if (context.has_device_addresses()) allowed |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  if (context.enabled(VK_EXT_CONDITIONAL_RENDERING_EXTENSION_NAME)) {
    allowed |= VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT;
  }
  if (context.enabled(VK_EXT_TRANSFORM_FEEDBACK_EXTENSION_NAME)) {
    allowed |= VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT |
               VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_COUNTER_BUFFER_BIT_EXT;
  }
  const uint32_t stand_in = (wanted & ~allowed) != 0 ? VK_BUFFER_USAGE_STORAGE_BUFFER_BIT : 0;
  return (wanted & allowed) | stand_in | kTransferUsage;
}

void create_buffer(Context& context, Resource& resource) {
  resource.desc.usage = buffer_usage(context, resource.desc.usage);
  const BufferUsage2 wide{.usage = resource.desc.usage};
  // The top bit of the older field is not a flag either.
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .pNext = wide.usage > INT32_MAX ? &wide : nullptr,
      .flags = resource.sparse ? uint32_t{VK_BUFFER_CREATE_SPARSE_BINDING_BIT} : 0U,
      .size = resource.desc.size,
      .usage = static_cast<VkBufferUsageFlags>(wide.usage & INT32_MAX)};
  context.counted(Call::create_buffer, context.vk().vkCreateBuffer, context.device(), &info,
                  context.callbacks(), &resource.buffer);
}

/// Returns false if a buffer must stand in for the image.
bool try_to_create_image(Context& context, Resource& resource) {
  try {
    create_image(context, resource);
    return true;
  } catch (const CallFailed& error) {
    const Failure& failure = error.failure();
    if (!resource.desc.recorded_size || failure.refused_by() != RefusedBy::image_format ||
        failure.status != Status::no_memory_type)
      throw;
    return false;
  }
}

Requirements query_requirements(Context& context, const Resource& resource) {
  Requirements needs;
  context.counted(resource.desc.image ? Call::image_requirements : Call::buffer_requirements,
                  [&] { needs = requirements_of(context, resource.buffer, resource.image); });
  needs.type_bits &= ~context.adapter().unusable_types;
  return needs;
}

}  // namespace

Requirements requirements_of(const Context& context, VkBuffer buffer, VkImage image) {
  const DeviceCalls& vk = context.vk();
  VkMemoryDedicatedRequirements dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS};
  VkMemoryRequirements2 answer{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, &dedicated};
  VkMemoryRequirements& needs = answer.memoryRequirements;
  if (image != VK_NULL_HANDLE && vk.vkGetImageMemoryRequirements2 != nullptr) {
    const VkImageMemoryRequirementsInfo2 info{VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2,
                                              nullptr, image};
    vk.vkGetImageMemoryRequirements2(context.device(), &info, &answer);
  } else if (image != VK_NULL_HANDLE) {
    vk.vkGetImageMemoryRequirements(context.device(), image, &needs);
  } else if (vk.vkGetBufferMemoryRequirements2 != nullptr) {
    const VkBufferMemoryRequirementsInfo2 info{VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2,
                                               nullptr, buffer};
    vk.vkGetBufferMemoryRequirements2(context.device(), &info, &answer);
  } else {
    vk.vkGetBufferMemoryRequirements(context.device(), buffer, &needs);
  }
  return {needs.size, needs.alignment, needs.memoryTypeBits,
          dedicated.requiresDedicatedAllocation != VK_FALSE,
          dedicated.prefersDedicatedAllocation != VK_FALSE};
}

Resource create_resource(Context& context, const ResourceDesc& desc) {
  Resource resource{.desc = desc};
  const bool stand_in = desc.image && !try_to_create_image(context, resource);
  const uint64_t page = context.adapter().info.limits.granularity;
  // Its neighbours take it for an image, so it must not share a page with them.
  if (stand_in) resource = {.desc = {align_up(desc.size, page), kStorageBufferUsage}};
  if (!resource.desc.image) create_buffer(context, resource);
  resource.requirements = query_requirements(context, resource);
  if (stand_in) {
    resource.requirements.alignment = std::max(resource.requirements.alignment, page);
    resource.requirements.stand_in = true;
  }
  return resource;
}

Resource create_sparse_buffer(Context& context, uint64_t size, uint64_t usage) {
  Resource resource{.desc = {size, usage}, .sparse = true};
  create_buffer(context, resource);
  resource.requirements = query_requirements(context, resource);
  return resource;
}

void bind_resource(Context& context, Resource& resource) {
  if (resource.desc.image) {
    context.counted(Call::bind_image, context.vk().vkBindImageMemory, context.device(),
                    resource.image, resource.memory, resource.offset);
  } else {
    context.counted(Call::bind_buffer, context.vk().vkBindBufferMemory, context.device(),
                    resource.buffer, resource.memory, resource.offset);
  }
}

void destroy_resource(Context& context, const Resource& resource) {
  const DeviceCalls& vk = context.vk();
  if (resource.alias != VK_NULL_HANDLE) {
    vk.vkDestroyBuffer(context.device(), resource.alias, context.callbacks());
  }
  if (resource.desc.image) {
    context.counted(Call::destroy_image, vk.vkDestroyImage, context.device(), resource.image,
                    context.callbacks());
  } else {
    context.counted(Call::destroy_buffer, vk.vkDestroyBuffer, context.device(), resource.buffer,
                    context.callbacks());
  }
}

}  // namespace vkpool
