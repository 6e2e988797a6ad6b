#include "vma/objects.h"

namespace vkpool::vma {
namespace {

/// A handle is never null, and is a pointer on some platforms and a number on others.
VmaVirtualAllocation handle_of(RangeId id) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<VmaVirtualAllocation>(uint64_t{id} + 1);
}
RangeId range_of(VmaVirtualAllocation allocation) {
  return static_cast<RangeId>(reinterpret_cast<uint64_t>(allocation) - 1);
}

RangeBlock::Search search_for(const RangeBlock& block, VmaVirtualAllocationCreateFlags flags) {
  if ((flags & VMA_VIRTUAL_ALLOCATION_CREATE_UPPER_ADDRESS_BIT) != 0) {
    if (!block.is_linear())
      refuse_aloud(VK_ERROR_FEATURE_NOT_PRESENT,
                   "VMA_VIRTUAL_ALLOCATION_CREATE_UPPER_ADDRESS_BIT needs a linear block");
    return RangeBlock::Search::from_the_top;
  }
  return (flags & VMA_VIRTUAL_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT) != 0
             ? RangeBlock::Search::lowest_offset
             : RangeBlock::Search::good_fit;
}

}  // namespace
}  // namespace vkpool::vma

using namespace vkpool::vma;

VkResult vmaCreateVirtualBlock(const VmaVirtualBlockCreateInfo* info, VmaVirtualBlock* block) {
  *block = nullptr;
  return result_of([&] {
    if (info->size == 0 || info->size > RangeBlock::kLargest)
      vkpool::fail("a virtual block's size must be from 1 to 2^54");
    *block = new VmaVirtualBlock_T(
        info->size, (info->flags & VMA_VIRTUAL_BLOCK_CREATE_LINEAR_ALGORITHM_BIT) != 0,
        /*wraps=*/true);
  });
}

void vmaDestroyVirtualBlock(VmaVirtualBlock block) { delete block; }

VkBool32 vmaIsVirtualBlockEmpty(VmaVirtualBlock block) {
  return block->count() == 0 ? VK_TRUE : VK_FALSE;
}

void vmaGetVirtualAllocationInfo(VmaVirtualBlock block, VmaVirtualAllocation allocation,
                                 VmaVirtualAllocationInfo* info) {
  const RangeBlock::Piece piece = block->piece(range_of(allocation));
  *info = {piece.offset, piece.size, piece.owner};
}

VkResult vmaVirtualAllocate(VmaVirtualBlock block, const VmaVirtualAllocationCreateInfo* info,
                            VmaVirtualAllocation* allocation, VkDeviceSize* offset) {
  std::optional<vkpool::RangeId> id;
  const VkResult result = result_of([&] {
    if (info->size == 0 || (info->alignment & (info->alignment - 1)) != 0)
      vkpool::fail("a virtual allocation needs a size, and an alignment that is a power of two");
    id = block->allocate(info->size, std::max<uint64_t>(info->alignment, 1),
                         search_for(*block, info->flags), info->pUserData);
  });
  *allocation = id ? handle_of(*id) : VK_NULL_HANDLE;
  if (offset != nullptr) *offset = id ? block->piece(*id).offset : UINT64_MAX;
  return result == VK_SUCCESS && !id ? VK_ERROR_OUT_OF_DEVICE_MEMORY : result;
}

void vmaVirtualFree(VmaVirtualBlock block, VmaVirtualAllocation allocation) {
  if (allocation != VK_NULL_HANDLE) block->free(range_of(allocation));
}

void vmaClearVirtualBlock(VmaVirtualBlock block) { block->free_all(); }

void vmaSetVirtualAllocationUserData(VmaVirtualBlock block, VmaVirtualAllocation allocation,
                                     void* user_data) {
  block->set_owner(range_of(allocation), user_data);
}

void vmaGetVirtualBlockStatistics(VmaVirtualBlock block, VmaStatistics* statistics) {
  *statistics = {1, block->count(), block->size(), block->used()};
}
