#pragma once

#include <array>
#include <atomic>
#include <list>
#include <mutex>

#include "runtime/allocator.h"
#include "vma/api.h"
#include "vma/range_block.h"

// What VMA's opaque handles point to. Its header gives them their names.
// NOLINTBEGIN(readability-identifier-naming)

namespace vkpool::vma {

/// The owner of a request to the allocator: an allocation, or a block of a custom pool.
struct Owner {
  bool is_pool_block = false;
};

struct PoolBlock : Owner {
  PoolBlock(uint64_t size, bool linear, bool wraps) : Owner{true}, ranges(size, linear, wraps) {}

  Granted memory;
  RangeBlock ranges;
  /// The sizes of its allocations, without their padding.
  uint64_t allocation_bytes = 0;
};

/// Where an allocation lies. Defragmentation swaps this between two of them.
struct Place {
  MemoryRange range;
  /// The allocator's request that holds it, which in a custom pool is the whole block's.
  uint64_t id = 0;
  PoolBlock* block = nullptr;
  RangeId piece = kNone;
  uint32_t type = 0;
  bool dedicated = false;
};

}  // namespace vkpool::vma

struct VmaAllocation_T : vkpool::vma::Owner {
  vkpool::vma::Place place;
  vkpool::Occupant occupant;
  uint64_t alignment = 1;
  VmaPool pool = nullptr;
  void* user_data = nullptr;
  std::string name;
  /// Its first byte, once that has been asked for. Shared memory stays mapped until it is freed.
  std::atomic<std::byte*> start = nullptr;
  /// An allocation that was created mapped starts with 1.
  std::atomic<uint32_t> map_count = 0;
};

struct VmaPool_T {
  VmaPoolCreateInfo info{};
  std::string name;
  /// Its number in the dump.
  uint32_t number = 0;
  /// It is taken after the allocator's `pools_mutex`, and before the lock of its `core`.
  std::mutex mutex;
  std::list<vkpool::vma::PoolBlock> blocks;
  uint32_t dedicated_count = 0;
  uint64_t dedicated_bytes = 0;
};

struct VmaVirtualBlock_T : vkpool::vma::RangeBlock {
  using RangeBlock::RangeBlock;
};

struct VmaAllocator_T {
  VmaAllocatorInfo handles{};
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  /// A bit for each memory type that the device's enabled features allow.
  uint32_t usable_types = 0;
  uint64_t large_block_size = 0;
  /// True with Vulkan 1.1 or VK_KHR_dedicated_allocation.
  bool can_dedicate = false;
  std::atomic<uint64_t> frame = UINT64_MAX;

  /// Guards the mapping of dedicated memory, which ends with its last use.
  std::mutex mapping_mutex;
  std::mutex pools_mutex;
  std::list<VmaPool_T> pools;
  uint32_t pools_made = 0;
  /// For each heap, what custom pools hold less what they hold it in. The core sees only the
  /// latter.
  std::array<std::atomic<uint64_t>, VK_MAX_MEMORY_HEAPS> pooled_count{};
  std::array<std::atomic<uint64_t>, VK_MAX_MEMORY_HEAPS> pooled_bytes{};

  std::optional<vkpool::Allocator> core;
};

// NOLINTEND(readability-identifier-naming)

namespace vkpool::vma {

inline uint32_t flags_of(const VmaAllocator_T& allocator, uint32_t type) {
  return allocator.memory.memoryTypes[type].propertyFlags;
}

inline Place place_of(const Granted& granted) {
  return {.range = granted.range(),
          .id = granted.id,
          .type = granted.memory_type,
          .dedicated = granted.dedicated};
}

/// Finds a place for the allocation, in its pool if it has one. These two throw.
void place_allocation(VmaAllocator_T& allocator, VmaAllocation_T& allocation, MemoryOrder& order,
                      bool from_the_top);
std::byte* map_allocation(VmaAllocator_T& allocator, VmaAllocation_T& allocation);
void unmap_allocation(VmaAllocator_T& allocator, VmaAllocation_T& allocation) noexcept;
void free_allocation(VmaAllocator_T& allocator, VmaAllocation allocation) noexcept;

/// These three are for custom pools.
void place_in_pool(VmaAllocator_T& allocator, VmaAllocation_T& allocation, MemoryOrder& order,
                   bool from_the_top);
void leave_pool(VmaAllocator_T& allocator, const VmaAllocation_T& allocation) noexcept;
void release_empty_blocks(VmaAllocator_T& allocator, VmaPool_T& pool) noexcept;

}  // namespace vkpool::vma
