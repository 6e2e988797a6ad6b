#pragma once

#include "core/prefetcher.h"
#include "policy/conventions.h"
#include "policy/ranges/holes.h"
#include "policy/trim.h"

namespace vkpool {

/// The textbook pool: it splits the hole that `Find` picks, merges on return, adds a block when
/// nothing fits, and keeps blocks until `clear`.
template <typename Index, RangeId (*Find)(const Holes<Index>&, uint64_t size, uint64_t alignment)>
class FittingPool final : public Policy, public Prefetcher {
 public:
  FittingPool(Backing& backing, const Options& options)
      : backing_(backing),
        holes_(backing),
        block_size_(options.size(kBlockOption.name)),
        trim_(options.flag(kTrimOption.name)) {}

  std::optional<Placement> allocate(const Request& request) override {
    const uint64_t size = align_up(request.size, 64);
    const RangeId hole = request.separate ? kNone : Find(holes_, size, request.alignment);
    if (hole == kNone) [[unlikely]]
      return place_elsewhere(request, size);
    return holes_.placement(holes_.take(hole, size, holes_[hole].padding_for(request.alignment)),
                            1);
  }

  void deallocate(const Placement& placement) override {
    if (!release_own_block(backing_, placement))
      holes_.give_back(static_cast<RangeId>(placement.token));
  }

  void clear() override { holes_.release_unused(); }

  void prefetch(const Request& /*request*/, const Placement& returned) override {
    holes_.ranges().prefetch(returned.token);
    holes_.ranges().prefetch_neighbours(fetched_ranges_.exchange(returned.token));
  }

 private:
  [[gnu::noinline]] std::optional<Placement> place_elsewhere(const Request& request,
                                                             uint64_t size) {
    return retry_after_trim(backing_, *this, trim_,
                            [&] { return place_in_new_block(request, size); });
  }

  std::optional<Placement> place_in_new_block(const Request& request, uint64_t size) {
    if (request.separate || size > backing_.limits().max_allocation_size)
      return place_in_own_block(backing_, request);
    const RangeId hole = holes_.grow(block_size_for(backing_, block_size_, size));
    return hole == kNone ? std::nullopt
                         : std::optional(holes_.placement(holes_.take(hole, size), 1));
  }

  Backing& backing_;
  Holes<Index> holes_;
  uint64_t block_size_;
  bool trim_;
  FetchedIndices fetched_ranges_;
};

}  // namespace vkpool
