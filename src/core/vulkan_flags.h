#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace vkpool {

// Vulkan's flag values are repeated here so that traces and simulation need no Vulkan header.
// tests/vulkan/flags_test.cpp checks them against that header.

namespace memory_flag {
inline constexpr uint32_t kDeviceLocal = 0x1;
inline constexpr uint32_t kHostVisible = 0x2;
inline constexpr uint32_t kHostCoherent = 0x4;
inline constexpr uint32_t kHostCached = 0x8;
inline constexpr uint32_t kLazilyAllocated = 0x10;
inline constexpr uint32_t kProtected = 0x20;
inline constexpr uint32_t kDeviceCoherent = 0x40;
inline constexpr uint32_t kDeviceUncached = 0x80;
}  // namespace memory_flag

namespace image_flag {
inline constexpr uint32_t kMutableFormat = 0x8;
inline constexpr uint32_t kCubeCompatible = 0x10;
inline constexpr uint32_t k2dArrayCompatible = 0x20;
inline constexpr uint32_t kBlockTexelViewCompatible = 0x80;
inline constexpr uint32_t kExtendedUsage = 0x100;
/// The flags that decide which views an image allows. They need no feature or extension.
inline constexpr uint32_t kForViews = kMutableFormat | kCubeCompatible | k2dArrayCompatible |
                                      kBlockTexelViewCompatible | kExtendedUsage;
}  // namespace image_flag

/// These three have the same values for buffers and for images.
inline constexpr uint32_t kSparseBindingFlag = 0x1;
inline constexpr uint32_t kTransferDstUsage = 0x2;
inline constexpr uint32_t kTransferUsage = 0x3;

inline constexpr uint32_t kTransientUsage = 0x40;
inline constexpr uint32_t kStorageBufferUsage = 0x20;
inline constexpr uint32_t kDeviceAddressUsage = 0x20000;

/// This has the layout of VkBufferUsageFlags2CreateInfo, which older headers lack.
struct BufferUsage2 {
  static constexpr int32_t kStructureType = 1000470006;

  int32_t type = kStructureType;
  const void* next = nullptr;
  uint64_t usage = 0;
};

enum class FlagSet : uint8_t { memory, buffer_usage, image_usage, buffer_flags, image_flags };

struct FlagName {
  std::string_view name;
  uint32_t bit;
};

std::span<const FlagName> flags_in(FlagSet set);
/// Takes "storage", "STORAGE_BUFFER" and "VK_BUFFER_USAGE_STORAGE_BUFFER_BIT" alike.
std::optional<uint32_t> find_flag(FlagSet set, std::string_view text);
/// Throws an InputError where `find_flag` finds none.
uint32_t parse_flag(FlagSet set, std::string_view text);
/// Returns text such as "device_local, host_visible", or "none".
std::string format_flags(FlagSet set, uint64_t flags);

}  // namespace vkpool
