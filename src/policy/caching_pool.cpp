#include "policy/caching_pool.h"

#include "core/slots.h"

namespace vkpool {

CachingPool::CachingPool(Backing& backing, const Options& options)
    : backing_(backing),
      max_cached_(options.optional_size(kMaxCachedOption.name).value_or(kUnlimited)),
      trim_(options.flag(kTrimOption.name)) {}

std::optional<Placement> CachingPool::allocate(const Request& request) {
  if (const BlockId cached = request.separate ? kNone : take(request); cached != kNone) {
    uncache(cached);
    return Placement{cached};
  }
  const auto fresh = acquire_or_trim(backing_, *this, request.size, trim_);
  if (!fresh) return std::nullopt;
  grow_to(blocks_, *fresh) = {.size = request.size, .key = request.key};
  return Placement{*fresh};
}

void CachingPool::deallocate(const Placement& placement) {
  const BlockId id = placement.block;
  CachedBlock& block = blocks_[id];
  // A block that could never fit must not push the others out first.
  if (block.size > max_cached_) {
    backing_.release(id);
    return;
  }
  if (returns_.size() > 4 * blocks_.size()) [[unlikely]]
    drop_outdated_returns();
  block.returned_at = ++return_count_;
  returns_.emplace_back(return_count_, id);
  cached_bytes_ += block.size;
  remember(id, block);
  while (cached_bytes_ > max_cached_) evict_oldest();
}

void CachingPool::clear() {
  while (cached_bytes_ > 0) evict_oldest();
}

void CachingPool::uncache(BlockId id) {
  blocks_[id].returned_at = 0;
  cached_bytes_ -= blocks_[id].size;
}

void CachingPool::drop_outdated_returns() {
  size_t kept = 0;
  for (; oldest_ < returns_.size(); ++oldest_) {
    returns_[kept] = returns_[oldest_];
    kept += is_idle_since(returns_[oldest_]) ? 1 : 0;
  }
  returns_.resize(kept);
  oldest_ = 0;
}

void CachingPool::evict_oldest() {
  while (!is_idle_since(returns_[oldest_])) ++oldest_;
  const BlockId id = returns_[oldest_].second;
  forget(blocks_[id]);
  uncache(id);
  backing_.release(id);
}

}  // namespace vkpool
