// The Rust crate gpu-allocator 0.28.0, with the block sizes that wgpu 28 gives it. The rules come
// from its documentation and from the Vulkan calls that it makes, and not from its source.

#include <absl/container/btree_set.h>

#include <algorithm>
#include <vector>

#include "core/slots.h"
#include "policy/conventions.h"
#include "policy/ranges/holes.h"
#include "policy/registry.h"

namespace vkpool {
namespace {

/// The crate keeps its block sizes to multiples of the first, up to the second.
constexpr uint64_t kCrateBlockStep = 4 * kMB;
constexpr uint64_t kCrateLargestBlock = 256 * kMB;

/// A block's place in the crate's list of blocks, which is searched from the end.
using ListSlot = uint32_t;

/// The size of the largest hole in each slot. It is a tree of maxima, so that a search passes over
/// any number of full blocks in logarithmic time.
class LargestHoles {
 public:
  void set(ListSlot slot, uint64_t size) {
    while (slot >= leaves()) double_leaves();
    size_t node = leaves() + slot;
    for (tree_[node] = size; node > 1; node /= 2)
      tree_[node / 2] = std::max(tree_[node], tree_[node ^ 1]);
  }

  /// Returns the last slot before `end` with a hole of at least `size` bytes, or `kNone`.
  ListSlot last_with(uint64_t size, ListSlot end) const {
    if (end == 0) return kNone;
    size_t node = leaves() + std::min<size_t>(end, leaves()) - 1;
    while (tree_[node] < size) {
      // Climb to the largest subtree that ends just before this one.
      while (node % 2 == 0) node /= 2;
      if (--node == 0) return kNone;
    }
    while (node < leaves()) node = 2 * node + (tree_[2 * node + 1] >= size ? 1 : 0);
    return static_cast<ListSlot>(node - leaves());
  }

 private:
  size_t leaves() const { return tree_.size() / 2; }

  void double_leaves() {
    const size_t count = leaves();
    tree_.resize(4 * count);
    for (size_t leaf = 0; leaf < count; ++leaf) tree_[2 * count + leaf] = tree_[count + leaf];
    for (size_t node = 2 * count - 1; node > 0; --node)
      tree_[node] = std::max(tree_[2 * node], tree_[2 * node + 1]);
  }

  /// Node 1 is the root, and the second half holds the leaves.
  std::vector<uint64_t> tree_{0, 0};
};

class GpuAllocator final : public Policy {
 public:
  GpuAllocator(Backing& backing, const Options& options)
      : backing_(backing),
        holes_(backing),
        page_(backing.limits().granularity),
        min_block_(allowed_block_size(backing, options, "min_block")),
        max_block_(allowed_block_size(backing, options, "max_block")) {}

  std::optional<Placement> allocate(const Request& request) override {
    const uint64_t block_size = next_block_size();
    if (request.separate || request.size > block_size) return place_in_dedicated_block(request);
    RangeId hole = find_hole(request);
    if (hole == kNone) hole = add_shared_block(block_size);
    if (hole == kNone) return std::nullopt;

    // The padding before a request is part of its range, so no smaller request can use it.
    const uint64_t offset = offset_in(holes_[hole], request);
    const RangeId taken = holes_.take(hole, offset + request.size - holes_[hole].offset);
    grow_to(contents_, taken).optimal_image = request.optimal_image;
    const BlockId block = holes_[taken].block;
    note_largest_hole(slots_[block]);
    return Placement{block, offset, taken};
  }

  void deallocate(const Placement& placement) override {
    const ListSlot slot = slots_[placement.block];
    if (release_own_block(backing_, placement)) {
      vacant_slots_.insert(slot);
      return;
    }
    const RangeId hole = holes_.give_back(static_cast<RangeId>(placement.token));
    if (holes_[hole].is_whole_block() && shared_blocks_ > 1) {
      holes_.release(hole);
      vacant_slots_.insert(slot);
      --shared_blocks_;
    }
    note_largest_hole(slot);
  }

 private:
  /// Alignment and granularity can spoil any number of holes, so after this many a search skips to
  /// the holes that are large enough for any padding. The crate tries them all.
  static constexpr int kMostSpoiled = 256;

  struct Content {
    bool optimal_image = false;
  };

  static uint64_t allowed_block_size(const Backing& backing, const Options& options,
                                     std::string_view name) {
    const uint64_t size =
        options.size(name) / (backing.is_host_visible() ? options.size("host_divisor") : 1);
    return align_up(std::clamp(size, kCrateBlockStep, kCrateLargestBlock), kCrateBlockStep);
  }

  /// The size doubles for each shared block that is held now, so it also falls when one is freed.
  uint64_t next_block_size() const {
    uint64_t size = min_block_;
    for (uint32_t held = 0; held < shared_blocks_ && size < max_block_; ++held) size *= 2;
    return block_size_for(backing_, std::min(size, max_block_), 0);
  }

  /// True if the range is a buffer and the request an optimal image, or the other way round. The
  /// neighbours of a hole are always in use.
  bool conflicts(RangeId neighbour, const Request& request) const {
    return neighbour != kNone && contents_[neighbour].optimal_image != request.optimal_image;
  }

  uint64_t offset_in(const Range& hole, const Request& request) const {
    const uint64_t page = conflicts(hole.below, request) ? page_ : 1;
    return align_up(hole.offset, std::max(request.alignment, page));
  }

  bool fits(const Range& hole, const Request& request) const {
    const uint64_t page = conflicts(hole.above, request) ? page_ : 1;
    return align_up(offset_in(hole, request) + request.size, page) <= hole.offset + hole.size;
  }

  /// Returns the smallest hole that fits in the last block that has one, or `kNone`.
  RangeId find_hole(const Request& request) const {
    uint64_t least = request.size;
    int spoiled = 0;
    for (ListSlot slot = largest_.last_with(least, slot_count_); slot != kNone;
         slot = largest_.last_with(least, slot)) {
      for (auto [hole, end] = holes_.index().at_least(least, slot); hole != end; ++hole) {
        if (fits(holes_[hole->second], request)) return hole->second;
        if (++spoiled < kMostSpoiled) continue;
        least = request.size + std::max(request.alignment, page_) - 1 + page_ - 1;
        if (const RangeId sure = holes_.index().smallest(least, slot); sure != kNone) return sure;
        break;
      }
    }
    return kNone;
  }

  /// A shared block takes the last vacant slot, so the newest block is not always searched first.
  RangeId add_shared_block(uint64_t size) {
    const ListSlot slot = vacant_slots_.empty() ? slot_count_ : *vacant_slots_.rbegin();
    const RangeId hole = holes_.grow(size, slot);
    if (hole == kNone) return kNone;
    occupy(slot, holes_[hole].block);
    ++shared_blocks_;
    return hole;
  }

  /// A dedicated block takes the first vacant slot, which changes where later shared blocks go.
  std::optional<Placement> place_in_dedicated_block(const Request& request) {
    const auto placement = place_in_own_block(backing_, request);
    if (placement)
      occupy(vacant_slots_.empty() ? slot_count_ : *vacant_slots_.begin(), placement->block);
    return placement;
  }

  void occupy(ListSlot slot, BlockId block) {
    vacant_slots_.erase(slot);
    slot_count_ = std::max(slot_count_, slot + 1);
    grow_to(slots_, block) = slot;
  }

  void note_largest_hole(ListSlot slot) {
    const auto [first, end] = holes_.index().at_least(0, slot);
    largest_.set(slot, first == end ? 0 : holes_[std::prev(end)->second].size);
  }

  Backing& backing_;
  /// Each block's holes are a group of their own, numbered by its slot.
  Holes<BySize> holes_;
  LargestHoles largest_;
  /// What each range in use holds, by its RangeId.
  std::vector<Content> contents_;
  /// The slot of each block, by its BlockId.
  std::vector<ListSlot> slots_;
  absl::btree_set<ListSlot> vacant_slots_;
  ListSlot slot_count_ = 0;
  uint32_t shared_blocks_ = 0;
  uint64_t page_;
  uint64_t min_block_;
  uint64_t max_block_;
};

PolicyFactory configure_gpu_allocator(const Options& options) {
  PolicyFactory factory = factory_of<GpuAllocator>(options);
  factory.handles_granularity = true;
  return factory;
}

}  // namespace

PolicyInfo gpu_allocator_policy() {
  return {
      .name = "gpu-allocator",
      .summary = "The allocator of wgpu and Bevy: best fit, in blocks that are freed when empty.",
      .options = {{"min_block", OptionType::size, "128MB", "the size of the first block",
                   kCrateBlockStep, "4MB..256MB"},
                  {"max_block", OptionType::size, "256MB", "the size at which blocks stop doubling",
                   kCrateBlockStep, "4MB..256MB"},
                  {"host_divisor", OptionType::count, "2",
                   "how many times smaller both are in host-visible memory", 1}},
      .configure = configure_gpu_allocator,
  };
}

}  // namespace vkpool
