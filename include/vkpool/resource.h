#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace vkpool {

/// What memory holds when it is handed out.
enum class Fill : uint8_t { none, zeros, ones };

struct ImageDesc {
  uint32_t dimensions = 2;
  std::array<uint32_t, 3> extent{1, 1, 1};
  /// A VkFormat name without its prefix, such as "R8G8B8A8_UNORM", or else "FORMAT_" and its
  /// number.
  std::string format;
  uint32_t mips = 1;
  uint32_t layers = 1;
  uint32_t samples = 1;
  bool linear_tiling = false;
  /// Holds VkImageCreateFlags.
  uint32_t flags = 0;
  /// The formats that its views may have, as in VkImageFormatListCreateInfo.
  std::vector<std::string> view_formats{};

  auto operator<=>(const ImageDesc&) const = default;
};

/// What a device needs to know to create a buffer or an image.
struct ResourceDesc {
  /// For a buffer, this is its size. For an image, it is the size that a simulated device requires.
  uint64_t size = 0;
  /// VkBufferUsageFlags2 or VkImageUsageFlags. For an image, 0 leaves the choice to the device.
  uint64_t usage = 0;
  std::optional<ImageDesc> image;
  /// True if `size` is what some real device required of the image.
  bool recorded_size = false;
};

struct Requirements {
  uint64_t size = 0;
  uint64_t alignment = 1;
  /// Bit N is set if memory type N can hold the resource.
  uint32_t type_bits = ~0U;
  /// True if the driver requires a dedicated allocation for this resource.
  bool dedicated = false;
  /// True if the driver says that a dedicated allocation would perform better.
  bool prefers_dedicated = false;
  /// True if the device cannot make the image, so that a buffer of its recorded size stands in.
  bool stand_in = false;
};

/// Contents for every byte of a resource.
struct Pattern {
  enum class Kind : uint8_t { zeros, ones, unique };

  Kind kind = Kind::zeros;
  /// For `ones`, these 16 bytes hold the element type's 1 and are repeated over the resource.
  std::array<uint32_t, 4> repeated{};
  /// For `unique`, this selects a pseudo-random sequence.
  uint32_t seed = 0;
};

}  // namespace vkpool
