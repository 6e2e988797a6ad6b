#include "vma/snapshot.h"

#include <map>

namespace vkpool::vma {
namespace {

AllocationView view_of(VmaAllocation allocation, uint64_t offset, uint64_t size, bool with_names) {
  AllocationView view{offset,
                      size,
                      allocation,
                      allocation->occupant,
                      allocation->alignment,
                      allocation->map_count > 0};
  if (with_names) {
    view.user_data = allocation->user_data;
    view.name = allocation->name;
  }
  return view;
}

void add_blocks_of(VmaPool_T& pool, bool with_names, std::vector<BlockView>& views) {
  const std::lock_guard lock(pool.mutex);
  for (const PoolBlock& block : pool.blocks) {
    BlockView& view = views.emplace_back(BlockView{block.memory.memory, block.ranges.size(),
                                                   pool.info.memoryTypeIndex, false, &pool});
    for (const RangeBlock::Piece& piece : block.ranges.pieces()) {
      auto* allocation = static_cast<VmaAllocation>(piece.owner);
      view.allocations.push_back(
          view_of(allocation, piece.offset, allocation->place.range.size, with_names));
    }
  }
}

}  // namespace

std::vector<BlockView> view_blocks(VmaAllocator_T& allocator, bool with_names) {
  std::vector<BlockView> views;
  std::map<VkDeviceMemory, size_t> places;
  allocator.core->inspect(
      [&](const DeviceMemory& memory) {
        places[memory.handle] = views.size();
        views.push_back({memory.handle, memory.size, memory.type, memory.dedicated});
      },
      [&](const Granted& granted) {
        auto* owner = static_cast<Owner*>(granted.owner);
        if (owner == nullptr || owner->is_pool_block) return;
        auto* allocation = static_cast<VmaAllocation>(owner);
        BlockView& block = views[places[granted.memory]];
        block.pool = allocation->pool;
        block.allocations.push_back(view_of(allocation, granted.offset, granted.size, with_names));
      });
  // These are the blocks of custom pools, which their pools describe.
  std::erase_if(
      views, [](const BlockView& block) { return block.dedicated && block.allocations.empty(); });
  for (BlockView& block : views) std::ranges::sort(block.allocations, {}, &AllocationView::offset);
  for (VmaPool_T& pool : allocator.pools) add_blocks_of(pool, with_names, views);
  return views;
}

BlockView view_of(const RangeBlock& virtual_block) {
  BlockView view{.size = virtual_block.size()};
  for (const RangeBlock::Piece& piece : virtual_block.pieces())
    view.allocations.push_back(
        {.offset = piece.offset, .size = piece.size, .user_data = piece.owner});
  return view;
}

VmaDetailedStatistics no_statistics() {
  return {.allocationSizeMin = VK_WHOLE_SIZE, .unusedRangeSizeMin = VK_WHOLE_SIZE};
}

void add_to(VmaDetailedStatistics& statistics, const BlockView& block) {
  ++statistics.statistics.blockCount;
  statistics.statistics.blockBytes += block.size;
  block.walk(
      [&](uint64_t /*offset*/, uint64_t size) {
        ++statistics.unusedRangeCount;
        statistics.unusedRangeSizeMin = std::min(statistics.unusedRangeSizeMin, size);
        statistics.unusedRangeSizeMax = std::max(statistics.unusedRangeSizeMax, size);
      },
      [&](const AllocationView& allocation) {
        ++statistics.statistics.allocationCount;
        statistics.statistics.allocationBytes += allocation.size;
        statistics.allocationSizeMin = std::min(statistics.allocationSizeMin, allocation.size);
        statistics.allocationSizeMax = std::max(statistics.allocationSizeMax, allocation.size);
      });
}

VmaTotalStatistics total_of(const VmaAllocator_T& allocator, std::span<const BlockView> blocks) {
  VmaTotalStatistics all{.total = no_statistics()};
  std::ranges::fill(all.memoryType, no_statistics());
  std::ranges::fill(all.memoryHeap, no_statistics());
  for (const BlockView& block : blocks) {
    add_to(all.memoryType[block.type], block);
    add_to(all.memoryHeap[allocator.memory.memoryTypes[block.type].heapIndex], block);
    add_to(all.total, block);
  }
  return all;
}

}  // namespace vkpool::vma

using namespace vkpool::vma;

namespace {

/// These functions cannot return an error, so zeros must not pass for figures unsaid.
template <typename Action>
void calculate(Action action) {
  if (result_of(action) != VK_SUCCESS)
    say_once("statistics are empty, because the host is out of memory");
}

}  // namespace

void vmaCalculateStatistics(VmaAllocator allocator, VmaTotalStatistics* statistics) {
  *statistics = total_of(*allocator, {});
  calculate([&] {
    const std::lock_guard lock(allocator->pools_mutex);
    *statistics = total_of(*allocator, view_blocks(*allocator, /*with_names=*/false));
  });
}

void vmaCalculatePoolStatistics(VmaAllocator allocator, VmaPool pool,
                                VmaDetailedStatistics* statistics) {
  *statistics = no_statistics();
  calculate([&] {
    const std::lock_guard lock(allocator->pools_mutex);
    for (const BlockView& block : view_blocks(*allocator, /*with_names=*/false)) {
      if (block.pool == pool) add_to(*statistics, block);
    }
  });
}

void vmaCalculateVirtualBlockStatistics(VmaVirtualBlock block, VmaDetailedStatistics* statistics) {
  *statistics = no_statistics();
  calculate([&] { add_to(*statistics, view_of(*block)); });
}
