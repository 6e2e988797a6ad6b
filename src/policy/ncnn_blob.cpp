// ncnn's VkBlobAllocator for buffers, at commit a4d2ea1d4422.

#include <algorithm>
#include <vector>

#include "core/slots.h"
#include "policy/conventions.h"
#include "policy/ranges/ranges.h"
#include "policy/registry.h"

namespace vkpool {
namespace {

class NcnnBlob final : public Policy {
 public:
  NcnnBlob(Backing& backing, const Options& options)
      : backing_(backing),
        grain_(std::max<uint64_t>(backing.limits().storage_offset_alignment, 64)),
        block_size_(align_up(options.size(kBlockOption.name), grain_)) {}

  std::optional<Placement> allocate(const Request& request) override {
    if (request.separate) return place_in_own_block(backing_, request);
    const uint64_t size = align_up(padded_size(request, grain_), grain_);
    const auto fits = [&](RangeId hole) { return ranges_[hole].size >= size; };
    for (const BlockId block : oldest_first_) {
      const auto hole = std::ranges::find_if(holes_[block], fits);
      if (hole != holes_[block].end()) return take(holes_[block], hole, size, request.alignment);
    }
    const uint64_t bytes = std::max(block_size_, size);
    const auto block = backing_.acquire(bytes);
    if (!block) return std::nullopt;
    oldest_first_.push_back(*block);
    HoleList& list = grow_to(holes_, *block) = {ranges_.add_block(*block, bytes)};
    return take(list, list.begin(), size, request.alignment);
  }

  void deallocate(const Placement& placement) override {
    if (release_own_block(backing_, placement)) return;
    --live_;
    HoleList& list = holes_[placement.block];
    const auto id = static_cast<RangeId>(placement.token);
    const RangeId below = ranges_[id].below;
    const RangeId above = ranges_[id].above;
    const bool joins_above = ranges_.is_hole(above);
    ranges_[id].free = true;
    if (joins_above) ranges_.absorb_above(id);
    if (ranges_.is_hole(below)) {
      ranges_.absorb_above(below);
      if (joins_above) std::erase(list, above);
    } else if (joins_above) {
      *std::ranges::find(list, above) = id;
    } else {
      list.insert(ranges_[id].offset == 0 ? list.begin() : list.end(), id);
    }
  }

  /// Upstream destroys every block, even those in use.
  void clear() override {
    if (live_ > 0) return;
    for (const BlockId block : std::exchange(oldest_first_, {})) backing_.release(block);
    ranges_ = {};
  }

 private:
  /// The list is not sorted, and its order decides placement.
  using HoleList = std::vector<RangeId>;

  Placement take(HoleList& list, HoleList::iterator place, uint64_t size, uint64_t alignment) {
    const RangeId id = *place;
    if (size < ranges_[id].size) {
      *place = ranges_.split(id, size);
    } else {
      list.erase(place);
    }
    ranges_[id].free = false;
    ++live_;
    return {ranges_[id].block, align_up(ranges_[id].offset, alignment), id};
  }

  Backing& backing_;
  uint64_t grain_;
  uint64_t block_size_;
  Ranges ranges_;
  std::vector<BlockId> oldest_first_;
  /// Indexed by block.
  std::vector<HoleList> holes_;
  uint64_t live_ = 0;
};

}  // namespace

PolicyInfo ncnn_blob_policy() {
  return {
      .name = "ncnn-blob",
      .summary = "ncnn's VkBlobAllocator: first fit over blocks, oldest first.",
      .options = {kBlockOption},
      .configure = factory_of<NcnnBlob>,
  };
}

}  // namespace vkpool
