#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace vkpool {

/// What memory holds when it is handed out.
enum class Fill : uint8_t { none, zeros, ones };

struct ImageDesc {
  uint32_t dimensions = 2;
  std::array<uint32_t, 3> extent{1, 1, 1};
  /// A VkFormat name without its prefix, such as "R8G8B8A8_UNORM".
  std::string format;
  uint32_t mips = 1;
  uint32_t layers = 1;
  uint32_t samples = 1;
  bool linear_tiling = false;
  /// VkImageCreateFlags. Traces have none.
  uint32_t flags = 0;

  bool operator==(const ImageDesc&) const = default;
};

/// What a device needs to know to create a buffer or an image.
struct ResourceDesc {
  /// A buffer's size. For an image, the requirement that a simulated device assumes.
  uint64_t size = 0;
  /// VkBufferUsageFlags or VkImageUsageFlags. For an image, 0 leaves the choice to the device.
  uint32_t usage = 0;
  std::optional<ImageDesc> image;
};

struct Requirements {
  uint64_t size = 0;
  uint64_t alignment = 1;
  /// Bit N is set if memory type N can hold the resource.
  uint32_t type_bits = ~0U;
  /// The driver demands an allocation that serves this resource alone.
  bool dedicated = false;
};

/// Contents for every byte of a resource.
struct Pattern {
  enum class Kind : uint8_t { zeros, ones, unique };

  Kind kind = Kind::zeros;
  /// For `ones`: 16 bytes of the element type's 1, repeated.
  std::array<uint32_t, 4> repeated{};
  /// For `unique`: selects a pseudo-random sequence.
  uint32_t seed = 0;
};

}  // namespace vkpool
