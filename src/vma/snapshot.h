#pragma once

#include <span>

#include "vma/objects.h"

namespace vkpool::vma {

/// A copy of what is known of one allocation, which another thread may free at any time.
struct AllocationView {
  uint64_t offset = 0;
  uint64_t size = 0;
  VmaAllocation handle = nullptr;
  Occupant occupant{};
  uint64_t alignment = 1;
  bool is_mapped = false;
  void* user_data = nullptr;
  std::string name{};
};

struct BlockView {
  VkDeviceMemory memory = VK_NULL_HANDLE;
  uint64_t size = 0;
  uint32_t type = 0;
  bool dedicated = false;
  VmaPool pool = nullptr;
  /// By rising offset.
  std::vector<AllocationView> allocations{};

  /// Calls `on_free(offset, size)` and `on_used(allocation)` from its start to its end.
  template <typename OnFree, typename OnUsed>
  void walk(OnFree on_free, OnUsed on_used) const {
    uint64_t end = 0;
    for (const AllocationView& allocation : allocations) {
      if (allocation.offset > end) on_free(end, allocation.offset - end);
      on_used(allocation);
      end = allocation.offset + allocation.size;
    }
    if (size > end) on_free(end, size - end);
  }
};

/// Returns every VkDeviceMemory. The caller holds `pools_mutex`. Only a dump needs `with_names`.
std::vector<BlockView> view_blocks(VmaAllocator_T& allocator, bool with_names);
BlockView view_of(const RangeBlock& virtual_block);

VmaDetailedStatistics no_statistics();
void add_to(VmaDetailedStatistics& statistics, const BlockView& block);
VmaTotalStatistics total_of(const VmaAllocator_T& allocator, std::span<const BlockView> blocks);

}  // namespace vkpool::vma
