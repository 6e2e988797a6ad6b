// Defragmentation empties the emptiest blocks into the holes of fuller ones. A policy cannot be
// told where to place, so each move is found by asking it until it answers with a fuller block.

#include <map>
#include <set>

#include "vma/snapshot.h"

// NOLINTNEXTLINE(readability-identifier-naming): its name in VMA's header.
struct VmaDefragmentationContext_T {
  VmaPool pool = nullptr;
  uint64_t most_bytes = 0;
  uint32_t most_moves = 0;
  /// Each allocation is offered once, so that the passes come to an end.
  std::set<VmaAllocation> offered{};
  std::vector<VmaDefragmentationMove> moves{};
  VmaDefragmentationStats done{};
};

namespace vkpool::vma {
namespace {

/// An answer that will not do is held on to as a plug, so that the next one differs. A pass makes
/// at most this many for each allocation in the blocks that it empties, beyond a first few.
constexpr size_t kPlugsPerAllocation = 8;
constexpr size_t kFirstPlugs = 256;

uint64_t used_bytes(const BlockView& block) {
  uint64_t bytes = 0;
  for (const AllocationView& allocation : block.allocations) bytes += allocation.size;
  return bytes;
}

std::vector<BlockView> shared_blocks(VmaAllocator_T& allocator, VmaPool pool) {
  const std::lock_guard lock(allocator.pools_mutex);
  std::vector<BlockView> blocks = view_blocks(allocator, /*with_names=*/false);
  std::erase_if(blocks,
                [&](const BlockView& block) { return block.dedicated || block.pool != pool; });
  return blocks;
}

/// Finds the moves of one pass.
class Pass {
 public:
  Pass(VmaAllocator_T& allocator, VmaDefragmentationContext_T& context)
      : allocator_(allocator), context_(context) {}
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass() {
    for (VmaAllocation plug : plugs_) free_allocation(allocator_, plug);
  }

  void find_moves() {
    std::vector<BlockView> blocks = shared_blocks(allocator_, context_.pool);
    std::erase_if(blocks, [](const BlockView& block) { return block.allocations.empty(); });
    std::ranges::stable_sort(
        blocks, {}, [](const BlockView& block) { return fraction(used_bytes(block), block.size); });
    // A block is worth emptying only while the fuller ones of its type have room for all of it.
    std::map<uint32_t, uint64_t> room;
    for (const BlockView& block : blocks) {
      room[block.type] += block.size - used_bytes(block);
      destinations_.insert(block.memory);
    }
    std::vector<const BlockView*> sources;
    for (const BlockView& block : blocks) {
      if (room[block.type] < block.size) continue;
      room[block.type] -= block.size;
      destinations_.erase(block.memory);
      sources.push_back(&block);
      most_plugs_ += kPlugsPerAllocation * block.allocations.size();
    }
    for (const BlockView* block : sources) {
      for (const AllocationView& allocation : block->allocations) {
        if (!offer(allocation, block->type)) return;
      }
    }
  }

 private:
  /// Returns false once the pass is full.
  bool offer(const AllocationView& source, uint32_t type) {
    if (context_.moves.size() == context_.most_moves) return false;
    if (source.size > context_.most_bytes || context_.offered.contains(source.handle)) return true;
    if (source.size > context_.most_bytes - bytes_) return false;
    context_.offered.insert(source.handle);
    while (plugs_.size() < most_plugs_) {
      VmaAllocation answer = ask_for_place(source, type);
      if (answer == nullptr) return true;
      if (!destinations_.contains(answer->place.range.memory)) continue;
      if (source.is_mapped) map_allocation(allocator_, *answer);
      context_.moves.push_back({VMA_DEFRAGMENTATION_MOVE_OPERATION_COPY, source.handle, answer});
      plugs_.pop_back();
      bytes_ += source.size;
      return true;
    }
    return false;
  }

  /// The answer is the last plug, or null if no block has room.
  VmaAllocation ask_for_place(const AllocationView& source, uint32_t type) {
    VmaAllocation& answer = plugs_.emplace_back();
    answer = new VmaAllocation_T;
    answer->pool = context_.pool;
    answer->name = "defragmentation";
    MemoryOrder order{.needs = {source.size, source.alignment, 1U << type},
                      .occupant = source.occupant,
                      .terms = {.never_allocate = true},
                      .is_probe = true};
    const VkResult result =
        result_of([&] { place_allocation(allocator_, *answer, order, /*from_the_top=*/false); });
    if (result == VK_ERROR_OUT_OF_HOST_MEMORY) throw std::bad_alloc();
    return result == VK_SUCCESS ? answer : nullptr;
  }

  VmaAllocator_T& allocator_;
  VmaDefragmentationContext_T& context_;
  std::set<VkDeviceMemory> destinations_;
  std::vector<VmaAllocation> plugs_;
  size_t most_plugs_ = kFirstPlugs;
  uint64_t bytes_ = 0;
};

void take_place(VmaAllocator_T& allocator, VmaAllocation_T& allocation, const Place& place) {
  allocation.place = place;
  if (place.block != nullptr) return place.block->ranges.set_owner(place.piece, &allocation);
  allocator.core->set_owner(place.id, static_cast<Owner*>(&allocation));
}

/// Afterwards the temporary allocation holds the old place.
void complete_move(VmaAllocator_T& allocator, VmaAllocation_T& moved, VmaAllocation_T& temporary) {
  std::unique_lock<std::mutex> lock;
  if (moved.pool != nullptr) lock = std::unique_lock(moved.pool->mutex);
  const Place old = moved.place;
  moved.start = temporary.start.load();
  take_place(allocator, moved, temporary.place);
  take_place(allocator, temporary, old);
  // The program may have mapped it since the move was offered.
  if (moved.map_count > 0 && moved.start == nullptr) {
    map_allocation(allocator, moved);
    --moved.map_count;
  }
  if (moved.pool == nullptr && allocator.core->records())
    allocator.core->rename(moved.place.id, moved.name);
}

VmaStatistics held_by(VmaAllocator allocator, VmaPool pool) {
  VmaStatistics held{};
  if (pool != nullptr) vmaGetPoolStatistics(allocator, pool, &held);
  for (uint32_t heap = 0; pool == nullptr && heap < allocator->memory.memoryHeapCount; ++heap) {
    const HeapStatistics counts = allocator->core->heap_statistics(heap);
    held.blockCount += static_cast<uint32_t>(counts.blocks);
    held.blockBytes += counts.block_bytes;
  }
  return held;
}

/// Runs `action`, gives back every block that is then empty, and counts all that went.
template <typename Action>
VkResult counting_releases(VmaAllocator allocator, VmaDefragmentationContext_T& context,
                           Action action) {
  const VmaStatistics before = held_by(allocator, context.pool);
  const VkResult result = result_of(action);
  if (context.pool != nullptr) {
    release_empty_blocks(*allocator, *context.pool);
  } else {
    result_of([&] { allocator->core->clear(); });
  }
  // Other threads may have added blocks meanwhile.
  const VmaStatistics after = held_by(allocator, context.pool);
  context.done.bytesFreed += before.blockBytes - std::min(before.blockBytes, after.blockBytes);
  context.done.deviceMemoryBlocksFreed +=
      before.blockCount - std::min(before.blockCount, after.blockCount);
  return result;
}

void drop_moves(VmaAllocator_T& allocator, VmaDefragmentationContext_T& context) {
  for (const VmaDefragmentationMove& move : context.moves)
    free_allocation(allocator, move.dstTmpAllocation);
  context.moves.clear();
}

}  // namespace
}  // namespace vkpool::vma

using namespace vkpool::vma;

VkResult vmaBeginDefragmentation(VmaAllocator /*allocator*/, const VmaDefragmentationInfo* info,
                                 VmaDefragmentationContext* context) {
  *context = nullptr;
  if (info->pool != nullptr && (info->pool->info.flags & VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT) != 0)
    return VK_ERROR_FEATURE_NOT_PRESENT;
  // The break callback is not read, because the header of VMA 3.0 has no such field.
  return result_of([&] {
    *context = new VmaDefragmentationContext_T{
        info->pool, info->maxBytesPerPass != 0 ? info->maxBytesPerPass : UINT64_MAX,
        info->maxAllocationsPerPass != 0 ? info->maxAllocationsPerPass : UINT32_MAX};
  });
}

VkResult vmaBeginDefragmentationPass(VmaAllocator allocator, VmaDefragmentationContext context,
                                     VmaDefragmentationPassMoveInfo* pass) {
  const VkResult result =
      counting_releases(allocator, *context, [&] { Pass(*allocator, *context).find_moves(); });
  if (result != VK_SUCCESS) drop_moves(*allocator, *context);
  *pass = {static_cast<uint32_t>(context->moves.size()), context->moves.data()};
  return context->moves.empty() ? result : VK_INCOMPLETE;
}

VkResult vmaEndDefragmentationPass(VmaAllocator allocator, VmaDefragmentationContext context,
                                   VmaDefragmentationPassMoveInfo* pass) {
  VkResult outcome = pass->moveCount > 0 ? VK_INCOMPLETE : VK_SUCCESS;
  counting_releases(allocator, *context, [&] {
    for (const VmaDefragmentationMove& move : std::span(pass->pMoves, pass->moveCount)) {
      if (move.operation == VMA_DEFRAGMENTATION_MOVE_OPERATION_DESTROY)
        free_allocation(*allocator, move.srcAllocation);
      if (move.operation != VMA_DEFRAGMENTATION_MOVE_OPERATION_COPY) continue;
      const VkResult moved = result_of(
          [&] { complete_move(*allocator, *move.srcAllocation, *move.dstTmpAllocation); });
      if (moved != VK_SUCCESS) outcome = moved;
      ++context->done.allocationsMoved;
      context->done.bytesMoved += move.srcAllocation->place.range.size;
    }
    drop_moves(*allocator, *context);
  });
  return outcome;
}

void vmaEndDefragmentation(VmaAllocator allocator, VmaDefragmentationContext context,
                           VmaDefragmentationStats* statistics) {
  drop_moves(*allocator, *context);
  if (statistics != nullptr) *statistics = context->done;
  delete context;
}
