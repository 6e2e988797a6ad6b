#pragma once

#include "vma/objects.h"

namespace vkpool::vma {

/// Turns a usage and its flags into memory properties. `usage` is that of the buffer or image, if
/// it is known. Throws if the memory usage needs it and it is not.
TypeWishes wishes_for(const VmaAllocator_T& allocator, const VmaAllocationCreateInfo& info,
                      std::optional<uint64_t> usage);

/// Narrows the driver's types to those that the allocator and the request allow.
inline uint32_t allowed_types(const VmaAllocator_T& allocator, const VmaAllocationCreateInfo& info,
                              uint32_t type_bits) {
  return type_bits & allocator.usable_types &
         (info.memoryTypeBits != 0 ? info.memoryTypeBits : ~0U);
}

}  // namespace vkpool::vma
