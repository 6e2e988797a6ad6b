#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "vkpool/device.h"

namespace vkpool {

/// What a driver requires of one kind of resource: its bytes and `extra_bytes`, rounded up.
struct RequirementRule {
  uint64_t alignment = 1;
  uint64_t size_multiple = 1;
  uint64_t extra_bytes = 0;
  uint32_t type_bits = ~0U;
  /// The width and height of each mip are first rounded up to these.
  std::array<uint32_t, 2> extent_multiple{1, 1};
  /// True if the rule matched the driver for every size that was probed.
  bool exact = true;

  Requirements apply(const ResourceDesc& desc) const;
};

enum class ImageClass : uint8_t { color, depth, linear };

struct RequirementRules {
  /// Keyed by usage bit.
  std::map<uint32_t, RequirementRule> buffers;
  std::map<ImageClass, RequirementRule> images;

  /// Returns std::nullopt if no rule covers the resource.
  std::optional<Requirements> require(const ResourceDesc& desc) const;
  /// This is always false for an image, because no rule holds for every format and extent.
  bool is_exact_for(const ResourceDesc& desc) const;
};

/// Asks a real device about resources of many sizes, and finds the rules behind its answers.
RequirementRules learn_requirements(Device& device);

}  // namespace vkpool
