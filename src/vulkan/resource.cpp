#include "vulkan/resource.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/text.h"
#include "core/vulkan_flags.h"

namespace vkpool {
namespace {

static_assert(uint32_t{VK_BUFFER_USAGE_TRANSFER_SRC_BIT} == VK_IMAGE_USAGE_TRANSFER_SRC_BIT &&
              uint32_t{VK_BUFFER_USAGE_TRANSFER_DST_BIT} == VK_IMAGE_USAGE_TRANSFER_DST_BIT);
constexpr uint32_t kTransferUsage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

/// A usage that needs an extension or a feature that is not enabled is replayed as storage.
VkBufferUsageFlags buffer_usage(const Context& context, uint32_t wanted) {
  if (context.is_borrowed()) return wanted | kTransferUsage;
  uint32_t allowed = (VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT << 1) - 1;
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

/// The usages to try, best first.
std::vector<VkImageUsageFlags> image_usages(const ImageFormat& format, uint32_t wanted) {
  if ((wanted & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT) != 0) return {wanted};
  if (wanted != 0) return {wanted | kTransferUsage, wanted};
  const uint32_t attachment = format.depth || format.stencil
                                  ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                                  : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
  return {VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT | kTransferUsage,
          VK_IMAGE_USAGE_SAMPLED_BIT | kTransferUsage, attachment | kTransferUsage, kTransferUsage};
}

[[noreturn]] void refuse_image(Status status, const std::string& cause) {
  throw CallFailed(Failure::refusal(status, RefusedBy::image_format,
                                    "the device cannot make this image: " + cause));
}

/// Sets `info.usage` to the first usage that the device supports for this image.
void choose_image_usage(const Context& context, const ImageFormat& format,
                        VkImageCreateInfo& info) {
  constexpr uint32_t kCoreUsages = (VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT << 1) - 1;
  const uint32_t wanted = context.is_borrowed() ? info.usage : info.usage & kCoreUsages;
  for (const VkImageUsageFlags usage : image_usages(format, wanted)) {
    VkImageFormatProperties most{};
    if (context.adapter().calls.image_format(context.adapter().handle, info.format, info.imageType,
                                             info.tiling, usage, info.flags, &most) != VK_SUCCESS ||
        (most.sampleCounts & info.samples) == 0) {
      continue;
    }
    if (info.extent.width > most.maxExtent.width || info.extent.height > most.maxExtent.height ||
        info.extent.depth > most.maxExtent.depth || info.mipLevels > most.maxMipLevels ||
        info.arrayLayers > most.maxArrayLayers) {
      refuse_image(Status::allocation_too_large,
                   fmt::format("its limits are {}×{}×{}, {} mips and {} layers",
                               most.maxExtent.width, most.maxExtent.height, most.maxExtent.depth,
                               most.maxMipLevels, most.maxArrayLayers));
    }
    info.usage = usage;
    return;
  }
  refuse_image(
      Status::no_memory_type,
      fmt::format("it does not support {} with this type, tiling and sample count{}", format.name,
                  wanted == 0 ? "" : " for " + format_flags(FlagSet::image_usage, wanted)));
}

void create_image(Context& context, Resource& resource) {
  const ImageDesc& image = *resource.desc.image;
  resource.format = find_format(image.format);
  if (resource.format == nullptr) {
    refuse_image(Status::no_memory_type,
                 fmt::format("the format {} is unknown", quote(image.format)));
  }
  for (const FormatPlane& plane : resource.format->planes) {
    if (resource.format->ycbcr && plane.block_bytes != 0 &&
        (image.extent[0] % plane.block_extent[0] != 0 ||
         image.extent[1] % plane.block_extent[1] != 0)) {
      refuse_image(Status::no_memory_type, "a subsampled format needs an even extent");
    }
  }
  constexpr std::array kTypes{VK_IMAGE_TYPE_1D, VK_IMAGE_TYPE_2D, VK_IMAGE_TYPE_3D};
  VkImageCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .flags = image.flags,
      .imageType = kTypes[image.dimensions - 1],
      .format = static_cast<VkFormat>(resource.format->value),
      .extent = {image.extent[0], image.extent[1], image.extent[2]},
      .mipLevels = image.mips,
      .arrayLayers = image.layers,
      .samples = static_cast<VkSampleCountFlagBits>(image.samples),
      .tiling = image.linear_tiling ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL,
      .usage = resource.desc.usage,
  };
  choose_image_usage(context, *resource.format, info);
  // Some drivers compute an image's size in 32 bits, and would report a small one.
  const uint64_t most_bytes = context.adapter().info.limits.max_allocation_size;
  if (texel_bytes(image, *resource.format).value_or(kUnlimited) > most_bytes) {
    refuse_image(
        Status::allocation_too_large,
        fmt::format("its texels exceed the maxMemoryAllocationSize of {} bytes", most_bytes));
  }
  resource.desc.usage = info.usage;
  context.counted(Call::create_image, context.vk().vkCreateImage, context.device(), &info,
                  context.callbacks(), &resource.image);
}

Requirements query_requirements(Context& context, const Resource& resource) {
  VkMemoryDedicatedRequirements dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS};
  VkMemoryRequirements2 answer{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, &dedicated};
  if (resource.desc.image) {
    const VkImageMemoryRequirementsInfo2 info{VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2,
                                              nullptr, resource.image};
    context.counted(Call::image_requirements, context.vk().vkGetImageMemoryRequirements2,
                    context.device(), &info, &answer);
  } else {
    const VkBufferMemoryRequirementsInfo2 info{VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2,
                                               nullptr, resource.buffer};
    context.counted(Call::buffer_requirements, context.vk().vkGetBufferMemoryRequirements2,
                    context.device(), &info, &answer);
  }
  const VkMemoryRequirements& needs = answer.memoryRequirements;
  Requirements requirements{needs.size, needs.alignment, needs.memoryTypeBits,
                            dedicated.requiresDedicatedAllocation != VK_FALSE};
  // These types need a feature that is not enabled.
  const auto& types = context.adapter().info.types;
  for (uint32_t type = 0; type < types.size(); ++type) {
    if ((types[type].flags & memory_flag::kDeviceCoherent) != 0)
      requirements.type_bits &= ~(1U << type);
  }
  return requirements;
}

}  // namespace

Resource create_resource(Context& context, const ResourceDesc& desc) {
  Resource resource{.desc = desc};
  if (desc.image) {
    create_image(context, resource);
  } else {
    resource.desc.usage = buffer_usage(context, desc.usage);
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = desc.size,
                                  .usage = resource.desc.usage};
    context.counted(Call::create_buffer, context.vk().vkCreateBuffer, context.device(), &info,
                    context.callbacks(), &resource.buffer);
  }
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
  const VolkDeviceTable& vk = context.vk();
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
