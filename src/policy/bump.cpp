// An aligned bump allocator over chunks. With grow=false it is the fixed arena of ExecuTorch,
// rewound whenever nothing in it is live.

#include <absl/container/btree_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/slots.h"
#include "policy/registry.h"
#include "policy/trim.h"

namespace vkpool {
namespace {

class Bump final : public Policy {
 public:
  Bump(Backing& backing, const Options& options)
      : backing_(backing),
        chunk_size_(options.size("chunk")),
        alignment_(options.size("alignment")),
        grow_(options.flag("grow")),
        trim_(options.flag(kTrimOption.name)) {}

  std::optional<Placement> allocate(const Request& request) override {
    if (request.separate) {
      const auto block = retry_after_trim(backing_, *this, trim_,
                                          [&] { return backing_.acquire_dedicated(request.size); });
      return block ? std::optional(Placement{*block, 0, kSeparate}) : std::nullopt;
    }
    uint64_t offset = 0;
    if (current_ != kNone) {
      offset = align_up(chunks_[current_].cursor, std::max(request.alignment, alignment_));
    }
    if (current_ == kNone || offset + request.size > chunks_[current_].size) {
      if (!grow_ && (current_ != kNone || request.size > chunk_size_)) {
        backing_.refuse(fmt::format(
            "the fixed arena of {} cannot hold {} at offset {}; raise chunk or set grow=true",
            format_exact_size(chunk_size_), format_exact_size(request.size), format_count(offset)));
        return std::nullopt;
      }
      if (!move_to_chunk_for(request.size)) return std::nullopt;
      offset = 0;
    }
    Chunk& chunk = chunks_[current_];
    chunk.cursor = offset + request.size;
    ++chunk.live;
    return Placement{current_, offset};
  }

  void deallocate(const Placement& placement) override {
    if (placement.token == kSeparate) {
      backing_.release(placement.block);
      return;
    }
    Chunk& chunk = chunks_[placement.block];
    if (--chunk.live > 0) return;
    chunk.cursor = 0;
    if (placement.block != current_) shelve(placement.block);
  }

  void clear() override {
    if (current_ != kNone && chunks_[current_].live == 0) shelve(std::exchange(current_, kNone));
    for (const auto& [order, id] : empty_) backing_.release(id);
    empty_.clear();
  }

 private:
  static constexpr uint64_t kSeparate = 1;

  struct Chunk {
    uint64_t size = 0;
    uint64_t serial = 0;
    uint64_t cursor = 0;
    uint64_t live = 0;
  };

  bool move_to_chunk_for(uint64_t size) {
    BlockId next = kNone;
    if (const auto smallest = empty_.lower_bound({size, 0}); smallest != empty_.end()) {
      next = smallest->second;
      empty_.erase(smallest);
    } else {
      const uint64_t bytes = std::max(chunk_size_, size);
      const auto block = acquire_or_trim(backing_, *this, bytes, trim_);
      if (!block) return false;
      next = *block;
      grow_to(chunks_, next) = {bytes, chunks_made_++};
    }
    if (current_ != kNone && chunks_[current_].live == 0) shelve(current_);
    current_ = next;
    return true;
  }

  void shelve(BlockId id) { empty_.try_emplace({chunks_[id].size, chunks_[id].serial}, id); }

  Backing& backing_;
  uint64_t chunk_size_;
  uint64_t alignment_;
  bool grow_;
  bool trim_;
  std::vector<Chunk> chunks_;
  BlockId current_ = kNone;
  /// Chunks with nothing live, other than the current one: by size, then by age.
  absl::btree_map<std::pair<uint64_t, uint64_t>, BlockId> empty_;
  uint64_t chunks_made_ = 0;
};

}  // namespace

PolicyInfo bump_policy() {
  return {
      .name = "bump",
      .summary = "Advances a cursor through a chunk, and rewinds it when the chunk is empty.",
      .options = {{"chunk", OptionType::size, "4MB", "the least size of a chunk", 1,
                   "256KB..256MB"},
                  {"alignment", OptionType::alignment, "64", "the least alignment of a request"},
                  {"grow", OptionType::flag, "true",
                   "add chunks; false makes each pool one fixed arena"},
                  kTrimOption},
      .configure = factory_of<Bump>,
  };
}

}  // namespace vkpool
