#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "core/options.h"
#include "core/prefetcher.h"
#include "policy/trim.h"
#include "vkpool/policy.h"

namespace vkpool {

inline constexpr OptionSpec kMaxCachedOption{
    "max_cached",
    OptionType::size,
    kOptionOff,
    "cap on each pool's idle bytes; the least recently returned go first",
    0,
    "off|4MB..1GB"};

inline constexpr OptionSpec kMaxAgeOption{
    "max_age",  OptionType::count,
    kOptionOff, "release a block once it has been idle for this many whole phases",
    0,          "off|2"};

/// A pool that gives each request a whole block and keeps returned blocks for later ones. It owns
/// the caps, the eviction order and trimming; a subclass says which idle block suits a request.
class CachingPool : public Policy, public PhaseListener, public Prefetcher {
 public:
  CachingPool(Backing& backing, const Options& options);

  std::optional<Placement> allocate(const Request& request) final;
  void deallocate(const Placement& placement) final;
  void clear() final;
  void begin_phase() final;
  void prefetch(const Request& /*request*/, const Placement& returned) override {
    prefetch_block(returned.block);
  }

 protected:
  struct CachedBlock {
    uint64_t size = 0;
    /// A stamp that rises with every return. It is 0 while the block is in use.
    uint64_t returned_at = 0;
    /// The key of the request that the block was acquired for.
    uint32_t key = 0;
    /// The subclass may use this field freely.
    BlockId link = kNone;
  };

  /// Removes and returns the idle block that suits the request, or `kNone`.
  virtual BlockId take(const Request& request) = 0;
  virtual void remember(BlockId id, CachedBlock& block) = 0;
  /// `block` is always the idle block that was returned longest ago.
  virtual void forget(const CachedBlock& block) = 0;

  CachedBlock& block_of(BlockId id) { return blocks_[id]; }
  void prefetch_block(BlockId id) const { prefetch_if_within(blocks_, id); }

 private:
  /// Pairs a `returned_at` stamp with its block.
  using Return = std::pair<uint64_t, BlockId>;

  bool is_idle_since(const Return& each) const {
    return blocks_[each.second].returned_at == each.first;
  }
  void uncache(BlockId id);
  void drop_outdated_returns();
  /// There must be an idle block.
  const Return& oldest_return();
  void evict_oldest();

  Backing& backing_;
  uint64_t max_cached_;
  std::optional<uint64_t> max_age_;
  bool trim_;
  /// The value of `return_count_` at the start of each of the last `max_age_` phases.
  std::deque<uint64_t> returns_before_phase_;
  std::vector<CachedBlock> blocks_;
  /// The returns, oldest first. Entries for reused blocks stay until there are many, because
  /// unlinking each from a list would cost two cache misses.
  std::vector<Return> returns_;
  size_t oldest_ = 0;
  uint64_t return_count_ = 0;
  uint64_t cached_bytes_ = 0;
};

}  // namespace vkpool
