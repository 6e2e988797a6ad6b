#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "vkpool/resource.h"

namespace vkpool {

struct FormatPlane {
  /// 0 for a plane that the format does not have.
  uint32_t block_bytes = 0;
  /// The image's texels that one block covers.
  std::array<uint32_t, 3> block_extent{};
};

struct ImageFormat {
  std::string_view name;
  /// Its VkFormat.
  uint32_t value = 0;
  std::array<FormatPlane, 3> planes{};
  bool depth = false;
  bool stencil = false;
  bool integer = false;
  bool ycbcr = false;

  bool planar() const { return planes[1].block_bytes != 0; }
  /// Whether a texel has a value of its own that a clear command can set.
  bool clearable() const { return !ycbcr && planes[0].block_extent[0] == 1; }
};

/// Accepts any letter case, with or without "VK_FORMAT_". Returns null for an unknown format.
const ImageFormat* find_format(std::string_view name);
const ImageFormat* find_format(uint32_t value);
/// The name of a VkFormat, or "FORMAT_123" if the registry lacks it.
std::string format_name(uint32_t value);
/// The reverse of `format_name`.
std::optional<uint32_t> format_value(std::string_view name);
std::vector<std::string> format_names();

std::array<uint32_t, 3> mip_extent(const ImageDesc& image, uint32_t mip);
/// Returns the bytes of all texels over all mips, layers and samples, or std::nullopt on overflow.
std::optional<uint64_t> texel_bytes(const ImageDesc& image, const ImageFormat& format);
/// Returns text such as "256×256 R8G8B8A8_UNORM, 9 mips".
std::string describe(const ImageDesc& image);

}  // namespace vkpool
