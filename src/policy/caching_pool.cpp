#include "policy/caching_pool.h"

#include "core/slots.h"

namespace vkpool {

CachingPool::CachingPool(Backing& backing, const Options& options)
    : backing_(backing),
      max_cached_(options.optional_size(kMaxCachedOption.name).value_or(kUnlimited)),
      trim_(options.flag(kTrimOption.name)) {}

std::optional<Placement> CachingPool::allocate(const Request& request) {
  if (const auto cached = request.separate ? std::nullopt : take(request)) {
    unlink(*cached);
    return Placement{*cached};
  }
  const auto fresh = acquire_or_trim(backing_, *this, request.size, trim_);
  if (!fresh) return std::nullopt;
  grow_to(blocks_, *fresh) = {request.size, request.key};
  return Placement{*fresh};
}

void CachingPool::deallocate(const Placement& placement) {
  const BlockId id = placement.block;
  Block& block = blocks_[id];
  // A block that could never fit must not push the others out first.
  if (block.size > max_cached_) {
    backing_.release(id);
    return;
  }
  block.returned_at = ++returns_;
  block.older = newest_;
  block.newer = kNone;
  (newest_ == kNone ? oldest_ : blocks_[newest_].newer) = id;
  newest_ = id;
  cached_bytes_ += block.size;
  remember(id, block);
  while (cached_bytes_ > max_cached_) evict_oldest();
}

void CachingPool::clear() {
  while (oldest_ != kNone) evict_oldest();
}

void CachingPool::unlink(BlockId id) {
  const Block& block = blocks_[id];
  (block.older == kNone ? oldest_ : blocks_[block.older].newer) = block.newer;
  (block.newer == kNone ? newest_ : blocks_[block.newer].older) = block.older;
  cached_bytes_ -= block.size;
}

void CachingPool::evict_oldest() {
  const BlockId id = oldest_;
  forget(id, blocks_[id]);
  unlink(id);
  backing_.release(id);
}

}  // namespace vkpool
