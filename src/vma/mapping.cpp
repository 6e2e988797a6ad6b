// VMA's functions for the host's access to memory.

#include <cstring>

#include "core/vulkan_flags.h"
#include "vma/objects.h"

namespace vkpool::vma {
namespace {

class Mapping {
 public:
  Mapping(VmaAllocator_T& allocator, VmaAllocation_T& allocation)
      : allocator_(allocator),
        allocation_(allocation),
        start_(map_allocation(allocator, allocation)) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { unmap_allocation(allocator_, allocation_); }

  std::byte* start() const { return start_; }

 private:
  VmaAllocator_T& allocator_;
  VmaAllocation_T& allocation_;
  std::byte* start_;
};

VkResult synchronise(VmaAllocator allocator, uint32_t count, const VmaAllocation* allocations,
                     const VkDeviceSize* offsets, const VkDeviceSize* sizes, bool to_device) {
  return result_of([&] {
    const DeviceInfo& device = allocator->core->device();
    std::vector<VkMappedMemoryRange> ranges;
    std::list<Mapping> mappings;
    for (uint32_t each = 0; each < count; ++each) {
      VmaAllocation_T& allocation = *allocations[each];
      const uint64_t offset = offsets != nullptr ? offsets[each] : 0;
      const uint64_t size = sizes != nullptr ? sizes[each] : VK_WHOLE_SIZE;
      if (!is_non_coherent(device.types[allocation.place.type]) || size == 0 ||
          offset >= allocation.place.range.size)
        continue;
      // Vulkan flushes only memory that is mapped.
      mappings.emplace_back(*allocator, allocation);
      ranges.push_back(allocation.place.range.atoms_over(offset, size, device.limits.atom_size));
    }
    if (!ranges.empty()) allocator->core->context().synchronise(ranges, to_device);
  });
}

/// Runs `copy(bytes)` while the allocation is mapped.
template <typename Copy>
VkResult copy_at(VmaAllocator allocator, VmaAllocation allocation, uint64_t offset, uint64_t size,
                 Copy copy) {
  if (size == 0) return VK_SUCCESS;
  return result_of([&] {
    if (offset > allocation->place.range.size || size > allocation->place.range.size - offset)
      refuse_aloud(VK_ERROR_UNKNOWN, "a copy goes past the end of its allocation");
    const Mapping mapping(*allocator, *allocation);
    copy(mapping.start() + offset);
  });
}

}  // namespace

std::byte* map_allocation(VmaAllocator_T& allocator, VmaAllocation_T& allocation) {
  const Place& place = allocation.place;
  std::unique_lock lock(allocator.mapping_mutex, std::defer_lock);
  if (place.dedicated) lock.lock();
  if (allocation.start == nullptr) {
    if ((flags_of(allocator, place.type) & memory_flag::kHostVisible) == 0)
      refuse_aloud(VK_ERROR_MEMORY_MAP_FAILED,
                   "memory that is not host-visible cannot be mapped; set a "
                   "VMA_ALLOCATION_CREATE_HOST_ACCESS flag");
    // A custom pool's block is a VkDeviceMemory of its own, so it starts at offset 0.
    allocation.start =
        allocator.core->map(place.id) + (place.block != nullptr ? place.range.offset : 0);
  }
  ++allocation.map_count;
  return allocation.start;
}

void unmap_allocation(VmaAllocator_T& allocator, VmaAllocation_T& allocation) noexcept {
  std::unique_lock lock(allocator.mapping_mutex, std::defer_lock);
  if (allocation.place.dedicated) lock.lock();
  if (allocation.map_count == 0) return say_once("an allocation that is not mapped was unmapped");
  // The program may go on to map dedicated memory itself.
  if (--allocation.map_count > 0 || !allocation.place.dedicated) return;
  allocation.start = nullptr;
  result_of([&] { allocator.core->unmap(allocation.place.id); });
}

}  // namespace vkpool::vma

using namespace vkpool::vma;

VkResult vmaMapMemory(VmaAllocator allocator, VmaAllocation allocation, void** data) {
  *data = nullptr;
  return result_of([&] { *data = map_allocation(*allocator, *allocation); });
}

void vmaUnmapMemory(VmaAllocator allocator, VmaAllocation allocation) {
  unmap_allocation(*allocator, *allocation);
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
  return copy_at(allocator, allocation, offset, size, [&](std::byte* bytes) {
    std::memcpy(bytes, source, size);
    vkpool::require_success(vmaFlushAllocation(allocator, allocation, offset, size), "the flush");
  });
}

VkResult vmaCopyAllocationToMemory(VmaAllocator allocator, VmaAllocation allocation,
                                   VkDeviceSize offset, void* destination, VkDeviceSize size) {
  return copy_at(allocator, allocation, offset, size, [&](const std::byte* bytes) {
    vkpool::require_success(vmaInvalidateAllocation(allocator, allocation, offset, size),
                            "the flush");
    std::memcpy(destination, bytes, size);
  });
}
