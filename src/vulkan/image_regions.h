#pragma once

#include <cstdint>
#include <vector>

#include "core/image_format.h"
#include "vulkan/api.h"

namespace vkpool {

struct ImageRegion {
  /// The texels are tightly packed, from offset 0 of the buffer.
  VkBufferImageCopy copy{};
  uint64_t bytes = 0;
};

/// Cuts every texel of a single-sample colour image into copies of at most `most_bytes`, which
/// must hold one row.
std::vector<ImageRegion> image_regions(const ImageDesc& image, const ImageFormat& format,
                                       uint64_t most_bytes);

}  // namespace vkpool
