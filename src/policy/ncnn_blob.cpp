// ncnn's VkBlobAllocator for buffers, at commit a4d2ea1d4422.

#include <algorithm>
#include <vector>

#include "core/slots.h"
#include "policy/conventions.h"
#include "policy/ranges/first_fit_tree.h"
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
    RangeId hole = holes_.first_fit(0, size);
    if (hole == kNone) hole = add_block(std::max(block_size_, size));
    if (hole == kNone) return std::nullopt;
    if (size < ranges_[hole].size) {
      list(ranges_.split(hole, size), places_[hole]);
    } else {
      holes_.erase(0, places_[hole]);
    }
    ranges_[hole].free = false;
    ++live_;
    return Placement{ranges_[hole].block, align_up(ranges_[hole].offset, request.alignment), hole};
  }

  void deallocate(const Placement& placement) override {
    if (release_own_block(backing_, placement)) return;
    --live_;
    const auto id = static_cast<RangeId>(placement.token);
    const RangeId below = ranges_[id].below;
    const RangeId above = ranges_[id].above;
    const bool joins_above = ranges_.is_hole(above);
    ranges_[id].free = true;
    if (joins_above) ranges_.absorb_above(id);
    if (ranges_.is_hole(below)) {
      ranges_.absorb_above(below);
      if (joins_above) holes_.erase(0, places_[above]);
      list(below, places_[below]);
    } else if (joins_above) {
      list(id, places_[above]);
    } else {
      list(id, {places_[id].first, ranges_[id].offset == 0 ? --front_ : ++back_});
    }
  }

  /// Upstream destroys every block, even those in use.
  void clear() override {
    if (live_ > 0) return;
    for (const BlockId block : std::exchange(oldest_first_, {})) backing_.release(block);
    ranges_ = {};
    holes_ = {};
  }

 private:
  /// A block's age, and a place in its list.
  using Place = std::pair<uint64_t, uint64_t>;

  RangeId add_block(uint64_t bytes) {
    const auto block = backing_.acquire(bytes);
    if (!block) return kNone;
    const RangeId hole = ranges_.add_block(*block, bytes);
    list(hole, {oldest_first_.size(), ++back_});
    oldest_first_.push_back(*block);
    return hole;
  }

  void list(RangeId hole, Place place) {
    holes_.set(0, grow_to(places_, hole) = place, ranges_[hole].size, hole);
  }

  Backing& backing_;
  uint64_t grain_;
  uint64_t block_size_;
  Ranges ranges_;
  std::vector<BlockId> oldest_first_;
  /// Each block has a list of holes. It is not sorted by offset, and its order decides placement.
  FirstFitTree<Place> holes_;
  /// Indexed by range. One in use has the place that it had as a hole.
  std::vector<Place> places_;
  uint64_t front_ = UINT64_MAX / 2;
  uint64_t back_ = front_;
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
