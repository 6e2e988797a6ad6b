#include "runtime/memory_order.h"

#include "vulkan/structures.h"

namespace vkpool {

Occupant Occupant::of(const VkBufferCreateInfo& info) {
  return {.kind = Kind::buffer, .bytes = info.size, .usage = usage_of(info)};
}

Occupant Occupant::of(const VkImageCreateInfo& info, bool with_description) {
  // With a DRM format modifier, the tiling may be either.
  if (info.tiling > VK_IMAGE_TILING_LINEAR)
    return {.kind = Kind::unknown_image, .usage = info.usage};
  Occupant occupant{
      .kind = info.tiling == VK_IMAGE_TILING_LINEAR ? Kind::linear_image : Kind::optimal_image,
      .usage = info.usage};
  if (const ImageFormat* format = find_format(static_cast<uint32_t>(info.format))) {
    const ImageDesc sizes{.extent = {info.extent.width, info.extent.height, info.extent.depth},
                          .mips = info.mipLevels,
                          .layers = info.arrayLayers,
                          .samples = static_cast<uint32_t>(info.samples)};
    occupant.bytes = texel_bytes(sizes, *format).value_or(0);
  }
  if (with_description) occupant.image = std::make_shared<ImageDesc>(describe_image(info));
  return occupant;
}

VkMappedMemoryRange MemoryRange::atoms_over(uint64_t from, uint64_t bytes,
                                            uint64_t atom_size) const {
  from = std::min(from, size);
  const uint64_t start = (offset + from) & ~(atom_size - 1);
  const uint64_t end = align_up(offset + from + std::min(bytes, size - from), atom_size);
  return {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory, start,
          std::min(end, block_size) - start};
}

}  // namespace vkpool
