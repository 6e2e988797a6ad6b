#include "vulkan/image_regions.h"

#include <algorithm>

#include "core/arithmetic.h"

namespace vkpool {
namespace {

/// One plane of one mip: a stack of slices, which are its layers or, in 3d, its depth.
struct Level {
  VkImageAspectFlags aspect;
  uint32_t mip;
  uint32_t width;
  uint32_t height;
  uint32_t slices;
  bool three_dimensional;
  /// The texel rows in one row of blocks, and that row's bytes.
  uint32_t block_height;
  uint64_t row_bytes;
};

void cut_level(const Level& level, uint64_t most_bytes, std::vector<ImageRegion>& regions) {
  const uint64_t rows = divide_up(level.height, level.block_height);
  const uint64_t rows_at_once = std::clamp<uint64_t>(most_bytes / level.row_bytes, 1, rows);
  const uint64_t slices_at_once = std::max<uint64_t>(most_bytes / (rows * level.row_bytes), 1);
  for (uint64_t slice = 0; slice < level.slices; slice += slices_at_once) {
    const auto first = static_cast<uint32_t>(slice);
    const auto count = static_cast<uint32_t>(std::min(slices_at_once, level.slices - slice));
    for (uint64_t row = 0; row < rows; row += rows_at_once) {
      const auto y = static_cast<uint32_t>(row * level.block_height);
      const auto height = static_cast<uint32_t>(
          std::min<uint64_t>(rows_at_once * level.block_height, level.height - y));
      const bool deep = level.three_dimensional;
      regions.push_back(
          {{.imageSubresource = {level.aspect, level.mip, deep ? 0 : first, deep ? 1 : count},
            .imageOffset = {0, static_cast<int32_t>(y), static_cast<int32_t>(deep ? first : 0)},
            .imageExtent = {level.width, height, deep ? count : 1}},
           divide_up(height, level.block_height) * level.row_bytes * count});
    }
  }
}

}  // namespace

std::vector<ImageRegion> image_regions(const ImageDesc& image, const ImageFormat& format,
                                       uint64_t most_bytes) {
  std::vector<ImageRegion> regions;
  for (uint32_t mip = 0; mip < image.mips; ++mip) {
    const auto [width, height, depth] = mip_extent(image, mip);
    for (uint32_t index = 0; index < format.planes.size(); ++index) {
      const FormatPlane& plane = format.planes[index];
      if (plane.block_bytes == 0) break;
      const auto columns = static_cast<uint32_t>(divide_up(width, plane.block_extent[0]));
      Level level{VK_IMAGE_ASPECT_COLOR_BIT,
                  mip,
                  width,
                  height,
                  depth * image.layers,
                  image.dimensions == 3,
                  plane.block_extent[1],
                  uint64_t{columns} * plane.block_bytes};
      // A plane is addressed in texels of its own.
      if (format.planar()) {
        level.aspect = VK_IMAGE_ASPECT_PLANE_0_BIT << index;
        level.width = columns;
        level.height = static_cast<uint32_t>(divide_up(height, plane.block_extent[1]));
        level.block_height = 1;
      }
      cut_level(level, most_bytes, regions);
    }
  }
  return regions;
}

}  // namespace vkpool
