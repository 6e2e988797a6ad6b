#pragma once

#include <volk.h>

#include <span>

#include "core/image_format.h"
#include "core/vulkan_flags.h"

// Reads the structures that an application passes to Vulkan.

namespace vkpool {

template <typename Wanted = VkBaseInStructure>
const Wanted* find_in_chain(const void* next, VkStructureType type) {
  const auto* link = static_cast<const VkBaseInStructure*>(next);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<const Wanted*>(link);
}

inline ImageDesc describe_image(const VkImageCreateInfo& info) {
  ImageDesc desc{static_cast<uint32_t>(info.imageType) + 1,
                 {info.extent.width, info.extent.height, info.extent.depth},
                 format_name(info.format),
                 info.mipLevels,
                 info.arrayLayers,
                 static_cast<uint32_t>(info.samples),
                 info.tiling == VK_IMAGE_TILING_LINEAR,
                 info.flags};
  if (const auto* list = find_in_chain<VkImageFormatListCreateInfo>(
          info.pNext, VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO)) {
    for (const VkFormat format : std::span(list->pViewFormats, list->viewFormatCount))
      desc.view_formats.push_back(format_name(format));
  }
  return desc;
}

/// Returns VkBufferUsageFlags2.
inline uint64_t usage_of(const VkBufferCreateInfo& info) {
  const auto* wide = find_in_chain<BufferUsage2>(
      info.pNext, static_cast<VkStructureType>(BufferUsage2::kStructureType));
  return wide != nullptr ? wide->usage : info.usage;
}

}  // namespace vkpool
