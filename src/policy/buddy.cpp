// The binary buddy system. A piece is aligned to its own size, so alignment only raises the size.

#include <absl/container/btree_map.h>

#include <bit>
#include <tuple>

#include "core/slots.h"
#include "policy/conventions.h"
#include "policy/registry.h"
#include "policy/trim.h"

namespace vkpool {
namespace {

class Buddy final : public Policy {
 public:
  Buddy(Backing& backing, const Options& options)
      : backing_(backing),
        block_size_(options.size(kBlockOption.name)),
        trim_(options.flag(kTrimOption.name)) {}

  std::optional<Placement> allocate(const Request& request) override {
    return retry_after_trim(backing_, *this, trim_, [&] { return place(request); });
  }

  void deallocate(const Placement& placement) override {
    if (release_own_block(backing_, placement)) return;
    const BuddyTree& block = blocks_[placement.block];
    uint64_t size = placement.token;
    uint64_t offset = placement.offset;
    for (; size < block.size && free_.erase({size, block.serial, offset ^ size}) == 1; size *= 2)
      offset &= ~size;
    free_[{size, block.serial, offset}] = placement.block;
  }

  void clear() override {
    for (auto piece = free_.begin(); piece != free_.end();) {
      const bool whole = std::get<0>(piece->first) == blocks_[piece->second].size;
      if (whole) backing_.release(piece->second);
      piece = whole ? free_.erase(piece) : std::next(piece);
    }
  }

 private:
  struct BuddyTree {
    uint64_t size = 0;
    uint64_t serial = 0;
  };

  std::optional<Placement> place(const Request& request) {
    const uint64_t size = std::bit_ceil(std::max(request.size, request.alignment));
    if (request.separate || size > backing_.limits().max_allocation_size)
      return place_in_own_block(backing_, request);
    auto piece = free_.lower_bound({size, 0, 0});
    if (piece == free_.end()) {
      const uint64_t bytes = std::bit_floor(block_size_for(backing_, block_size_, size));
      const auto block = backing_.acquire(bytes);
      if (!block) return std::nullopt;
      grow_to(blocks_, *block) = {bytes, blocks_made_};
      piece = free_.try_emplace({bytes, blocks_made_++, 0}, *block).first;
    }
    const auto [found, serial, offset] = piece->first;
    const BlockId block = piece->second;
    free_.erase(piece);
    for (uint64_t half = found / 2; half >= size; half /= 2)
      free_[{half, serial, offset + half}] = block;
    return Placement{block, offset, size};
  }

  Backing& backing_;
  uint64_t block_size_;
  bool trim_;
  std::vector<BuddyTree> blocks_;
  uint64_t blocks_made_ = 0;
  /// Sorted by size, then the block's age, then offset.
  absl::btree_map<std::tuple<uint64_t, uint64_t, uint64_t>, BlockId> free_;
};

}  // namespace

PolicyInfo buddy_policy() {
  OptionSpec block = kBlockOption;
  block.type = OptionType::alignment;
  block.help = "the least size of a block, a power of two";
  return {
      .name = "buddy",
      .summary = "Rounds each request up to a power of two, halving and rejoining pieces.",
      .options = {block, kTrimOption},
      .configure = factory_of<Buddy>,
  };
}

}  // namespace vkpool
