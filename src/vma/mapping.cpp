// VMA's functions for the host's access to memory.

#include <cstring>

#include "core/vulkan_flags.h"
#include "vma/objects.h"

namespace vkpool::vma {
namespace {

VkResult synchronise(VmaAllocator allocator, uint32_t count, const VmaAllocation* allocations,
                     const VkDeviceSize* offsets, const VkDeviceSize* sizes, bool to_device) {
  return result_of([&] {
    const DeviceInfo& device = allocator->core->device();
    std::vector<VkMappedMemoryRange> ranges;
    for (uint32_t each = 0; each < count; ++each) {
      VmaAllocation_T& allocation = *allocations[each];
      const uint64_t offset = offsets != nullptr ? offsets[each] : 0;
      const uint64_t size = sizes != nullptr ? sizes[each] : VK_WHOLE_SIZE;
      if (!is_non_coherent(device.types[allocation.place.type]) || size == 0 ||
          offset >= allocation.place.range.size)
        continue;
      // Vulkan flushes only memory that is mapped.
      start_of(*allocator, allocation);
      ranges.push_back(allocation.place.range.atoms_over(offset, size, device.limits.atom_size));
    }
    if (ranges.empty()) return;
    const Context& context = allocator->core->context();
    const auto call = to_device ? context.vk().vkFlushMappedMemoryRanges
                                : context.vk().vkInvalidateMappedMemoryRanges;
    require_success(call(context.device(), static_cast<uint32_t>(ranges.size()), ranges.data()),
                    "the flush");
  });
}

std::byte* bytes_at(VmaAllocator_T& allocator, VmaAllocation_T& allocation, uint64_t offset,
                    uint64_t size) {
  if (offset > allocation.place.range.size || size > allocation.place.range.size - offset)
    refuse_aloud(VK_ERROR_UNKNOWN, "a copy goes past the end of its allocation");
  return start_of(allocator, allocation) + offset;
}

}  // namespace

std::byte* start_of(VmaAllocator_T& allocator, VmaAllocation_T& allocation) {
  if (std::byte* known = allocation.start) return known;
  const Place& place = allocation.place;
  if ((flags_of(allocator, place.type) & memory_flag::kHostVisible) == 0)
    refuse_aloud(VK_ERROR_MEMORY_MAP_FAILED,
                 "memory that is not host-visible cannot be mapped; set a "
                 "VMA_ALLOCATION_CREATE_HOST_ACCESS flag");
  // A custom pool's block is a VkDeviceMemory of its own, so it starts at offset 0.
  return allocation.start =
             allocator.core->map(place.id) + (place.block != nullptr ? place.range.offset : 0);
}

}  // namespace vkpool::vma

using namespace vkpool::vma;

VkResult vmaMapMemory(VmaAllocator allocator, VmaAllocation allocation, void** data) {
  *data = nullptr;
  return result_of([&] {
    *data = start_of(*allocator, *allocation);
    ++allocation->map_count;
  });
}

void vmaUnmapMemory(VmaAllocator /*allocator*/, VmaAllocation allocation) {
  if (allocation->map_count == 0) return say_once("an allocation that is not mapped was unmapped");
  --allocation->map_count;
}

VkResult vmaFlushAllocation(VmaAllocator allocator, VmaAllocation allocation, VkDeviceSize offset,
                            VkDeviceSize size) {
  return synchronise(allocator, 1, &allocation, &offset, &size, /*to_device=*/true);
}

VkResult vmaInvalidateAllocation(VmaAllocator allocator, VmaAllocation allocation,
                                 VkDeviceSize offset, VkDeviceSize size) {
  return synchronise(allocator, 1, &allocation, &offset, &size, /*to_device=*/false);
}

VkResult vmaFlushAllocations(VmaAllocator allocator, uint32_t count,
                             const VmaAllocation* allocations, const VkDeviceSize* offsets,
                             const VkDeviceSize* sizes) {
  return synchronise(allocator, count, allocations, offsets, sizes, /*to_device=*/true);
}

VkResult vmaInvalidateAllocations(VmaAllocator allocator, uint32_t count,
                                  const VmaAllocation* allocations, const VkDeviceSize* offsets,
                                  const VkDeviceSize* sizes) {
  return synchronise(allocator, count, allocations, offsets, sizes, /*to_device=*/false);
}

VkResult vmaCopyMemoryToAllocation(VmaAllocator allocator, const void* source,
                                   VmaAllocation allocation, VkDeviceSize offset,
                                   VkDeviceSize size) {
  if (size == 0) return VK_SUCCESS;
  const VkResult copied = result_of(
      [&] { std::memcpy(bytes_at(*allocator, *allocation, offset, size), source, size); });
  return copied != VK_SUCCESS ? copied : vmaFlushAllocation(allocator, allocation, offset, size);
}

VkResult vmaCopyAllocationToMemory(VmaAllocator allocator, VmaAllocation allocation,
                                   VkDeviceSize offset, void* destination, VkDeviceSize size) {
  if (size == 0) return VK_SUCCESS;
  const VkResult fresh = vmaInvalidateAllocation(allocator, allocation, offset, size);
  if (fresh != VK_SUCCESS) return fresh;
  return result_of(
      [&] { std::memcpy(destination, bytes_at(*allocator, *allocation, offset, size), size); });
}
