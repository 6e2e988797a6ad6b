// A custom pool has the blocks that its owner asked for. It takes each from the allocator as a
// `separate` request, and no policy places anything in them.

#include <bit>

#include "core/units.h"
#include "vma/objects.h"

namespace vkpool::vma {
namespace {

/// Numbers that have been subtracted wrap around, and come right when they are added up.
void count_pooled(VmaAllocator_T& allocator, const VmaPool_T& pool, int sign, uint64_t bytes) {
  const uint32_t heap = allocator.memory.memoryTypes[pool.info.memoryTypeIndex].heapIndex;
  allocator.pooled_count[heap] += static_cast<uint64_t>(sign);
  allocator.pooled_bytes[heap] += static_cast<uint64_t>(sign) * bytes;
}

uint64_t largest_block(const VmaAllocator_T& allocator, const VmaPool_T& pool) {
  if (pool.info.blockSize != 0) return pool.info.blockSize;
  const uint32_t heap = allocator.memory.memoryTypes[pool.info.memoryTypeIndex].heapIndex;
  const uint64_t heap_size = allocator.memory.memoryHeaps[heap].size;
  return heap_size <= kGB ? std::max<uint64_t>(heap_size / 8, 1) : allocator.large_block_size;
}

bool may_add_block(const VmaPool_T& pool) {
  return pool.info.maxBlockCount == 0 || pool.blocks.size() < pool.info.maxBlockCount;
}

/// A pool grows by half, so that a small one stays small. If its blocks are few, they double.
uint64_t next_block_size(const VmaAllocator_T& allocator, const VmaPool_T& pool, uint64_t needed) {
  const uint64_t largest = largest_block(allocator, pool);
  if (pool.info.blockSize != 0) return largest;
  uint64_t held = 0;
  for (const PoolBlock& block : pool.blocks) held += block.ranges.size();
  const uint64_t usual =
      pool.info.maxBlockCount != 0 ? held + largest / 8 : std::max(held / 2, 4 * kMB);
  return std::max(needed, std::min(largest, std::max(usual, 2 * needed)));
}

void take_on_pool_terms(const VmaPool_T& pool, MemoryOrder& order) {
  order.needs.type_bits = 1U << pool.info.memoryTypeIndex;
  order.separate = true;
  order.terms.next = pool.info.pMemoryAllocateNext;
  order.terms.priority = pool.info.priority;
}

PoolBlock& add_block(VmaAllocator_T& allocator, VmaPool_T& pool, uint64_t size,
                     bool within_budget) {
  std::list<PoolBlock> fresh;
  PoolBlock& block =
      fresh.emplace_back(size, (pool.info.flags & VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT) != 0,
                         pool.info.maxBlockCount == 1);
  MemoryOrder order{.needs = {size},
                    .terms = {.within_budget = within_budget},
                    .name = pool.name.empty() ? std::string_view("custom pool") : pool.name,
                    .owner = static_cast<Owner*>(&block)};
  take_on_pool_terms(pool, order);
  block.memory = allocator.core->allocate(order);
  count_pooled(allocator, pool, -1, size);
  pool.blocks.splice(pool.blocks.end(), fresh);
  return block;
}

/// Unless the pool has a size for its blocks, one that is refused is halved.
PoolBlock& grow_pool(VmaAllocator_T& allocator, VmaPool_T& pool, uint64_t needed,
                     bool within_budget) {
  for (uint64_t size = next_block_size(allocator, pool, needed);;
       size = std::max(size / 2, needed)) {
    try {
      return add_block(allocator, pool, size, within_budget);
    } catch (const CallFailed& error) {
      if (pool.info.blockSize != 0 || size == needed ||
          error.failure().status != Status::out_of_memory)
        throw;
    }
  }
}

/// Keeps the pool's least number of blocks, and `spare` empty ones.
void release_blocks(VmaAllocator_T& allocator, VmaPool_T& pool, size_t least,
                    size_t spare) noexcept {
  for (auto block = pool.blocks.begin();
       block != pool.blocks.end() && pool.blocks.size() > least;) {
    if (block->ranges.count() > 0 || std::exchange(spare, 0) > 0) {
      ++block;
      continue;
    }
    count_pooled(allocator, pool, 1, block->ranges.size());
    result_of([&] { allocator.core->give_back(block->memory.id); });
    block = pool.blocks.erase(block);
  }
}

/// Returns the size and the alignment with which it shares no atom and no page with a neighbour.
Request padded_for_pool(const VmaAllocator_T& allocator, const VmaPool_T& pool,
                        const MemoryOrder& order) {
  const DeviceInfo& device = allocator.core->device();
  Request padded{order.needs.size,
                 std::max(order.needs.alignment, pool.info.minAllocationAlignment)};
  if (is_non_coherent(device.types[pool.info.memoryTypeIndex]))
    padded.alignment = std::max(padded.alignment, device.limits.atom_size);
  const bool may_be_optimal =
      order.occupant.is_of_any_kind() || order.occupant.kind == Occupant::Kind::optimal_image;
  if (may_be_optimal &&
      (pool.info.flags & VMA_POOL_CREATE_IGNORE_BUFFER_IMAGE_GRANULARITY_BIT) == 0) {
    padded.size = align_up(padded.size, device.limits.granularity);
    padded.alignment = std::max(padded.alignment, device.limits.granularity);
  }
  return padded;
}

void place_apart(VmaAllocator_T& allocator, VmaAllocation_T& allocation, MemoryOrder& order) {
  VmaPool_T& pool = *allocation.pool;
  take_on_pool_terms(pool, order);
  allocation.place = place_of(allocator.core->allocate(order));
  ++pool.dedicated_count;
  pool.dedicated_bytes += order.needs.size;
}

}  // namespace

void place_in_pool(VmaAllocator_T& allocator, VmaAllocation_T& allocation, MemoryOrder& order,
                   bool from_the_top) {
  VmaPool_T& pool = *allocation.pool;
  const uint64_t size = order.needs.size;
  if (!std::has_single_bit(order.needs.alignment)) fail("an alignment is not a power of two");
  const bool must_be_apart = order.separate || order.needs.dedicated;
  const bool may_be_apart = pool.info.blockSize == 0 && !order.terms.never_allocate;
  if (must_be_apart && !may_be_apart)
    refuse_aloud(VK_ERROR_FEATURE_NOT_PRESENT,
                 "a pool with a blockSize has no dedicated allocations");
  const std::lock_guard lock(pool.mutex);
  const uint64_t largest = largest_block(allocator, pool);
  if (may_be_apart && (must_be_apart || order.needs.prefers_dedicated || size > largest / 2))
    return place_apart(allocator, allocation, order);
  if (size > largest) refuse(VK_ERROR_OUT_OF_DEVICE_MEMORY, "it is larger than the pool's blocks");

  const Request padded = padded_for_pool(allocator, pool, order);
  const auto place_in = [&](PoolBlock& block) {
    const auto piece = block.ranges.allocate(
        std::min(padded.size, largest), padded.alignment,
        from_the_top ? RangeBlock::Search::from_the_top : RangeBlock::Search::good_fit,
        &allocation);
    if (!piece) return false;
    count_pooled(allocator, pool, 1, size);
    block.allocation_bytes += size;
    allocation.place = {
        {block.memory.memory, block.ranges.piece(*piece).offset, size, block.ranges.size()},
        block.memory.id,
        &block,
        *piece,
        pool.info.memoryTypeIndex};
    return true;
  };
  if (std::ranges::any_of(pool.blocks, place_in)) return;
  if (order.terms.never_allocate || !may_add_block(pool)) {
    if (may_be_apart) return place_apart(allocator, allocation, order);
    refuse(VK_ERROR_OUT_OF_DEVICE_MEMORY, "the pool is full");
  }
  place_in(grow_pool(allocator, pool, padded.size, order.terms.within_budget));
}

void leave_pool(VmaAllocator_T& allocator, const VmaAllocation_T& allocation) noexcept {
  VmaPool_T& pool = *allocation.pool;
  const Place& place = allocation.place;
  const std::lock_guard lock(pool.mutex);
  if (place.block == nullptr) {
    --pool.dedicated_count;
    pool.dedicated_bytes -= place.range.size;
    result_of([&] { allocator.core->give_back(place.id); });
    return;
  }
  count_pooled(allocator, pool, -1, place.range.size);
  place.block->allocation_bytes -= place.range.size;
  place.block->ranges.free(place.piece);
  if (place.block->ranges.count() == 0) release_blocks(allocator, pool, pool.info.minBlockCount, 1);
}

void release_empty_blocks(VmaAllocator_T& allocator, VmaPool_T& pool) noexcept {
  const std::lock_guard lock(pool.mutex);
  release_blocks(allocator, pool, pool.info.minBlockCount, 0);
}

}  // namespace vkpool::vma

using namespace vkpool::vma;

VkResult vmaCreatePool(VmaAllocator allocator, const VmaPoolCreateInfo* info, VmaPool* created) {
  *created = nullptr;
  if ((info->maxBlockCount != 0 && info->minBlockCount > info->maxBlockCount) ||
      info->blockSize > RangeBlock::kLargest ||
      (info->minAllocationAlignment & (info->minAllocationAlignment - 1)) != 0)
    return VK_ERROR_INITIALIZATION_FAILED;
  if (info->memoryTypeIndex >= VK_MAX_MEMORY_TYPES ||
      (allocator->usable_types >> info->memoryTypeIndex & 1) == 0)
    return VK_ERROR_FEATURE_NOT_PRESENT;
  std::list<VmaPool_T> fresh;
  const VkResult result = result_of([&] {
    VmaPool_T& pool = fresh.emplace_back();
    pool.info = *info;
    while (pool.blocks.size() < info->minBlockCount)
      add_block(*allocator, pool, largest_block(*allocator, pool), /*within_budget=*/false);
  });
  if (result != VK_SUCCESS) {
    for (VmaPool_T& pool : fresh) release_blocks(*allocator, pool, 0, 0);
    return result;
  }
  *created = &fresh.front();
  const std::lock_guard lock(allocator->pools_mutex);
  fresh.front().number = allocator->pools_made++;
  allocator->pools.splice(allocator->pools.end(), fresh);
  return VK_SUCCESS;
}

void vmaDestroyPool(VmaAllocator allocator, VmaPool pool) {
  if (pool == nullptr) return;
  const std::lock_guard lock(allocator->pools_mutex);
  release_blocks(*allocator, *pool, 0, 0);
  // What is left may still be freed, so the pool then lasts as long as the allocator.
  if (!pool->blocks.empty() || pool->dedicated_count > 0)
    return say_once("a pool was destroyed before all of its allocations were");
  allocator->pools.remove_if([&](const VmaPool_T& each) { return &each == pool; });
}

void vmaGetPoolStatistics(VmaAllocator /*allocator*/, VmaPool pool, VmaStatistics* statistics) {
  const std::lock_guard lock(pool->mutex);
  *statistics = {pool->dedicated_count, pool->dedicated_count, pool->dedicated_bytes,
                 pool->dedicated_bytes};
  for (const PoolBlock& block : pool->blocks) {
    ++statistics->blockCount;
    statistics->allocationCount += block.ranges.count();
    statistics->blockBytes += block.ranges.size();
    statistics->allocationBytes += block.allocation_bytes;
  }
}

void vmaGetPoolName(VmaAllocator /*allocator*/, VmaPool pool, const char** name) {
  *name = pool->name.empty() ? nullptr : pool->name.c_str();
}

void vmaSetPoolName(VmaAllocator allocator, VmaPool pool, const char* name) {
  result_of([&] {
    const std::lock_guard lock(pool->mutex);
    pool->name = name != nullptr ? name : "";
    for (const PoolBlock& block : pool->blocks)
      allocator->core->rename(block.memory.id, pool->name);
  });
}
