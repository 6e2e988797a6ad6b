#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "device/memory_type.h"
#include "runtime/heaps.h"
#include "trace/specs.h"

// A request for memory alone, for a resource that the application makes and binds itself.

namespace vkpool {

/// What is known of the resource that the memory is for.
struct Occupant {
  enum class Kind : uint8_t { unknown, buffer, unknown_image, linear_image, optimal_image };

  static Occupant of(const VkBufferCreateInfo& info);
  /// Only a trace needs the whole description.
  static Occupant of(const VkImageCreateInfo& info, bool with_description);

  /// True if it may be of either kind that bufferImageGranularity keeps apart.
  bool is_of_any_kind() const {
    return may_alias || kind == Kind::unknown || kind == Kind::unknown_image;
  }

  Kind kind = Kind::unknown;
  /// True if other resources may be bound to its memory too.
  bool may_alias = false;
  /// The bytes of its contents, or 0 if they are not known.
  uint64_t bytes = 0;
  uint64_t usage = 0;
  std::shared_ptr<const ImageDesc> image{};
};

struct MemoryOrder {
  /// Memory that is dedicated to one resource may hold no other, so the driver's advice gives way.
  void allow_aliasing() {
    occupant.may_alias = true;
    needs.prefers_dedicated = false;
    if (!needs.dedicated) terms.dedicates = false;
  }

  Requirements needs;
  TypeWishes wishes{};
  Occupant occupant{};
  MemoryTerms terms{};
  /// Asks for a VkDeviceMemory of its own.
  bool separate = false;
  /// Maps the memory if it is host-visible.
  bool map = false;
  /// True if a refusal is only an answer to the caller, and no event of the program's.
  bool is_probe = false;
  /// If true, the buffer or image in `terms` is destroyed with the request.
  bool owns_resource = false;
  std::string_view name{};
  uint64_t stream = 0;
  void* owner = nullptr;
};

/// A range of a VkDeviceMemory.
struct MemoryRange {
  VkDeviceMemory memory = VK_NULL_HANDLE;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t block_size = 0;

  /// Returns the whole atoms over a part of the range. `bytes` may be VK_WHOLE_SIZE.
  VkMappedMemoryRange atoms_over(uint64_t from, uint64_t bytes, uint64_t atom_size) const;
};

}  // namespace vkpool
