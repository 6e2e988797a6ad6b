#pragma once

#include <cstdint>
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

inline constexpr uint32_t kStorageBufferUsage = 0x20;
inline constexpr uint32_t kDeviceAddressUsage = 0x20000;

enum class FlagSet : uint8_t { memory, buffer_usage, image_usage };

struct FlagName {
  std::string_view name;
  uint32_t bit;
};

std::span<const FlagName> flags_in(FlagSet set);
/// Takes "storage", "STORAGE_BUFFER" and "VK_BUFFER_USAGE_STORAGE_BUFFER_BIT" alike. Throws an
/// InputError.
uint32_t parse_flag(FlagSet set, std::string_view text);
/// Returns text such as "device_local, host_visible", or "none".
std::string format_flags(FlagSet set, uint32_t flags);

}  // namespace vkpool
