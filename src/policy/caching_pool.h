#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/options.h"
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

/// A pool that gives each request a whole block and keeps returned blocks for later ones. It owns
/// the cap, the eviction order and trimming; a subclass says which idle block suits a request.
class CachingPool : public Policy {
 public:
  CachingPool(Backing& backing, const Options& options);

  std::optional<Placement> allocate(const Request& request) final;
  void deallocate(const Placement& placement) final;
  void clear() final;

 protected:
  struct Block {
    uint64_t size = 0;
    /// The key of the request that it was made for.
    uint32_t key = 0;
    /// Rises with every return.
    uint64_t returned_at = 0;
    BlockId older = kNone;
    BlockId newer = kNone;
  };

  /// Removes and gives the idle block that suits the request, if one does.
  virtual std::optional<BlockId> take(const Request& request) = 0;
  virtual void remember(BlockId id, const Block& block) = 0;
  /// `id` is the idle block that was returned longest ago.
  virtual void forget(BlockId id, const Block& block) = 0;

 private:
  void unlink(BlockId id);
  void evict_oldest();

  Backing& backing_;
  uint64_t max_cached_;
  bool trim_;
  std::vector<Block> blocks_;
  BlockId oldest_ = kNone;
  BlockId newest_ = kNone;
  uint64_t cached_bytes_ = 0;
  uint64_t returns_ = 0;
};

}  // namespace vkpool
