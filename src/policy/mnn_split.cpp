// MNN's Vulkan pool at commit 4d40bdbd7efb: each allocation is the root of a binary tree of pieces.

#include <absl/container/btree_map.h>

#include "core/slots.h"
#include "policy/registry.h"
#include "policy/trim.h"

namespace vkpool {
namespace {

class MnnSplit final : public Policy {
 public:
  MnnSplit(Backing& backing, const Options& options)
      : backing_(backing),
        atom_(backing.limits().atom_size),
        trim_(options.flag(kTrimOption.name)) {}

  std::optional<Placement> allocate(const Request& request) override {
    const uint64_t wanted =
        request.size + (atom_ % request.alignment == 0 ? 0 : request.alignment - 1);
    const auto shortest = request.separate ? free_.end() : free_.lower_bound({wanted, 0});
    if (shortest == free_.end()) {
      const auto block = acquire_or_trim(backing_, *this, request.size, trim_);
      if (!block) return std::nullopt;
      return Placement{*block, 0, pieces_.add({*block, 0, request.size})};
    }

    uint32_t id = shortest->second;
    leave_list(id);
    const Piece piece = pieces_[id];
    const uint64_t start = align_up(piece.offset, request.alignment);
    const uint64_t used = align_up(request.size + start - piece.offset, atom_);
    if (used < piece.length) {
      const uint32_t rest =
          pieces_.add({piece.block, piece.offset + used, piece.length - used, id});
      id = pieces_.add({piece.block, piece.offset, used, id, rest});
      pieces_[rest].sibling = id;
      enter_list(rest);
    }
    return Placement{piece.block, start, id};
  }

  void deallocate(const Placement& placement) override {
    auto id = static_cast<uint32_t>(placement.token);
    while (pieces_[id].parent != kNone && pieces_[pieces_[id].sibling].entered != 0) {
      const Piece piece = pieces_[id];
      leave_list(piece.sibling);
      pieces_.remove(piece.sibling);
      pieces_.remove(std::exchange(id, piece.parent));
    }
    enter_list(id);
  }

  void clear() override {
    for (auto entry = free_.begin(); entry != free_.end();) {
      const bool root = pieces_[entry->second].parent == kNone;
      if (root) {
        backing_.release(pieces_[entry->second].block);
        pieces_.remove(entry->second);
      }
      entry = root ? free_.erase(entry) : std::next(entry);
    }
  }

 private:
  struct Piece {
    BlockId block = 0;
    uint64_t offset = 0;
    uint64_t length = 0;
    uint32_t parent = kNone;
    uint32_t sibling = kNone;
    /// Says when the piece entered the free list. It is 0 if the piece is not in that list.
    uint64_t entered = 0;
  };

  void enter_list(uint32_t id) {
    free_[{pieces_[id].length, pieces_[id].entered = ++entries_}] = id;
  }
  void leave_list(uint32_t id) {
    free_.erase({pieces_[id].length, std::exchange(pieces_[id].entered, 0)});
  }

  Backing& backing_;
  uint64_t atom_;
  bool trim_;
  Slots<Piece> pieces_;
  /// Sorted by length, then by the time of entry.
  absl::btree_map<std::pair<uint64_t, uint64_t>, uint32_t> free_;
  uint64_t entries_ = 0;
};

}  // namespace

PolicyInfo mnn_split_policy() {
  return {
      .name = "mnn-split",
      .summary =
          "MNN's Vulkan pool: best fit that splits, and rejoins only the two halves of a split.",
      .options = {kTrimOption},
      .configure = factory_of<MnnSplit>,
  };
}

}  // namespace vkpool
