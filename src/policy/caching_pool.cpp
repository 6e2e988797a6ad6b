#include "policy/caching_pool.h"

#include "core/slots.h"

namespace vkpool {

CachingPool::CachingPool(Backing& backing, const Options& options)
    : backing_(backing),
      max_cached_(options.optional_size(kMaxCachedOption.name).value_or(kUnlimited)),
      max_age_(options.optional_size(kMaxAgeOption.name)),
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

void CachingPool::begin_phase() {
  if (!max_age_) return;
  returns_before_phase_.push_back(return_count_);
  if (returns_before_phase_.size() <= *max_age_) return;
  while (cached_bytes_ > 0 && oldest_return().first <= returns_before_phase_.front())
    evict_oldest();
  returns_before_phase_.pop_front();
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

const CachingPool::Return& CachingPool::oldest_return() {
  while (!is_idle_since(returns_[oldest_])) ++oldest_;
  return returns_[oldest_];
}

void CachingPool::evict_oldest() {
  const BlockId id = oldest_return().second;
  forget(blocks_[id]);
  uncache(id);
  backing_.release(id);
}

}  // namespace vkpool
