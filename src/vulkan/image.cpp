#include "vulkan/image.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/text.h"
#include "core/vulkan_flags.h"

namespace vkpool {
namespace {

[[noreturn]] void refuse_image(Status status, const std::string& cause) {
  throw CallFailed(Failure::refusal(status, RefusedBy::image_format,
                                    "the device cannot make this image: " + cause));
}

bool is_core_format(uint32_t value, uint32_t api_version) {
  struct Range {
    uint32_t first;
    uint32_t last;
    uint32_t since;
  };
  constexpr auto kCore = std::to_array<Range>({
      {VK_FORMAT_R4G4_UNORM_PACK8, VK_FORMAT_ASTC_12x12_SRGB_BLOCK, VK_API_VERSION_1_0},
      {VK_FORMAT_G8B8G8R8_422_UNORM, VK_FORMAT_G16_B16_R16_3PLANE_444_UNORM, VK_API_VERSION_1_1},
      {VK_FORMAT_G8_B8R8_2PLANE_444_UNORM, VK_FORMAT_G16_B16R16_2PLANE_444_UNORM,
       VK_API_VERSION_1_3},
      {VK_FORMAT_A4R4G4B4_UNORM_PACK16, VK_FORMAT_A4B4G4R4_UNORM_PACK16, VK_API_VERSION_1_3},
      {VK_FORMAT_ASTC_4x4_SFLOAT_BLOCK, VK_FORMAT_ASTC_12x12_SFLOAT_BLOCK, VK_API_VERSION_1_3},
  });
  return std::ranges::any_of(kCore, [&](const Range& range) {
    return range.first <= value && value <= range.last && api_version >= range.since;
  });
}

/// Even asking about a format of an extension that is not enabled is invalid. An application, and a
/// user who gives --extension, know what they have enabled.
std::optional<VkFormat> usable_format(const Context& context, const std::string& name) {
  const std::optional<uint32_t> value = format_value(name);
  if (!value || *value == 0 || *value > INT32_MAX) return std::nullopt;
  if (!context.is_borrowed() && !context.has_chosen_extensions() &&
      !is_core_format(*value, context.adapter().api_version))
    return std::nullopt;
  return static_cast<VkFormat>(*value);
}

void require_possible(const Context& context, const ImageDesc& image, const ImageFormat& format) {
  for (const FormatPlane& plane : format.planes) {
    if (format.ycbcr && plane.block_bytes != 0 &&
        (image.extent[0] % plane.block_extent[0] != 0 ||
         image.extent[1] % plane.block_extent[1] != 0)) {
      refuse_image(Status::no_memory_type, "a subsampled format needs an even extent");
    }
  }
  // Some drivers compute an image's size in 32 bits, and would report a small one.
  const uint64_t most_bytes = context.adapter().info.limits.max_allocation_size;
  if (texel_bytes(image, format).value_or(kUnlimited) > most_bytes) {
    refuse_image(
        Status::allocation_too_large,
        fmt::format("its texels exceed the maxMemoryAllocationSize of {} bytes", most_bytes));
  }
}

/// The other flags need features or another way of binding, and some of these need each other.
VkImageCreateFlags usable_flags(const ImageDesc& image, const ImageFormat* format) {
  using namespace image_flag;
  VkImageCreateFlags flags = image.flags & (kForViews | VK_IMAGE_CREATE_ALIAS_BIT);
  if (format != nullptr && (format->clearable() || format->ycbcr))
    flags &= ~kBlockTexelViewCompatible;
  if ((flags & kBlockTexelViewCompatible) != 0 || image.view_formats.size() > 1)
    flags |= kMutableFormat;
  return flags;
}

/// The usages to try, best first.
std::vector<VkImageUsageFlags> image_usages(const ImageFormat* format, uint32_t wanted) {
  if ((wanted & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT) != 0) return {wanted};
  if (wanted != 0) return {wanted | kTransferUsage, wanted};
  const uint32_t attachment = format != nullptr && (format->depth || format->stencil)
                                  ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                                  : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
  return {VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT | kTransferUsage,
          VK_IMAGE_USAGE_SAMPLED_BIT | kTransferUsage, attachment | kTransferUsage, kTransferUsage};
}

/// Sets `info.usage` to the first usage that the device supports for this image, if there is one.
bool choose_image_usage(const Context& context, const ImageFormat* format, uint32_t wanted,
                        VkImageCreateInfo& info) {
  for (const VkImageUsageFlags usage : image_usages(format, wanted)) {
    const VkPhysicalDeviceImageFormatInfo2 question{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_FORMAT_INFO_2,
        info.pNext,
        info.format,
        info.imageType,
        info.tiling,
        usage,
        info.flags};
    VkImageFormatProperties2 answer{VK_STRUCTURE_TYPE_IMAGE_FORMAT_PROPERTIES_2};
    const VkImageFormatProperties& most = answer.imageFormatProperties;
    if (context.adapter().calls.image_format(context.adapter().handle, &question, &answer) !=
            VK_SUCCESS ||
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
    return true;
  }
  return false;
}

}  // namespace

void create_image(Context& context, Resource& resource) {
  const ImageDesc& image = *resource.desc.image;
  const std::optional<VkFormat> format = usable_format(context, image.format);
  if (!format) {
    refuse_image(
        Status::no_memory_type,
        fmt::format("the format {} is unknown, or needs an --extension", quote(image.format)));
  }
  resource.format = find_format(format_name(*format));
  if (resource.format != nullptr) require_possible(context, image, *resource.format);

  std::vector<VkFormat> view_formats;
  for (const std::string& name : image.view_formats) {
    if (const auto view = usable_format(context, name)) view_formats.push_back(*view);
  }
  const VkImageFormatListCreateInfo list{VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO, nullptr,
                                         static_cast<uint32_t>(view_formats.size()),
                                         view_formats.data()};
  const bool takes_list =
      context.is_borrowed() || context.adapter().api_version >= VK_API_VERSION_1_2;
  constexpr std::array kTypes{VK_IMAGE_TYPE_1D, VK_IMAGE_TYPE_2D, VK_IMAGE_TYPE_3D};
  VkImageCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .pNext = takes_list && !view_formats.empty() ? &list : nullptr,
      .flags = usable_flags(image, resource.format),
      .imageType = kTypes[image.dimensions - 1],
      .format = *format,
      .extent = {image.extent[0], image.extent[1], image.extent[2]},
      .mipLevels = image.mips,
      .arrayLayers = image.layers,
      .samples = static_cast<VkSampleCountFlagBits>(image.samples),
      .tiling = image.linear_tiling ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL,
  };
  constexpr uint32_t kCoreUsages = (VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT << 1) - 1;
  const auto wanted = static_cast<uint32_t>(resource.desc.usage &
                                            (context.is_borrowed() ? UINT32_MAX : kCoreUsages));
  bool supported = choose_image_usage(context, resource.format, wanted, info);
  if (!supported && resource.desc.recorded_size && image.flags == 0 && resource.format != nullptr &&
      !resource.format->depth && !resource.format->stencil) {
    // Older recordings have no flags. These two allow a usage that only a view's format supports.
    info.flags = image_flag::kMutableFormat | image_flag::kExtendedUsage;
    supported = choose_image_usage(context, resource.format, wanted, info);
  }
  if (!supported) {
    refuse_image(
        Status::no_memory_type,
        fmt::format("it does not support {} with this type, tiling and sample count{}",
                    format_name(*format),
                    wanted == 0 ? "" : " for " + format_flags(FlagSet::image_usage, wanted)));
  }
  resource.desc.usage = info.usage;
  context.counted(Call::create_image, context.vk().vkCreateImage, context.device(), &info,
                  context.callbacks(), &resource.image);
}

}  // namespace vkpool
