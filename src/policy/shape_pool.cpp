// The shape-keyed tensor pool of cool-japan/tensorlogic, commit 45b2c7a182b7. Ours adds the dtype
// and the size to the key, `separate`, and the options.

#include <vector>

#include "core/slots.h"
#include "policy/caching_pool.h"
#include "policy/registry.h"

namespace vkpool {
namespace {

class ShapePool final : public CachingPool {
 public:
  using CachingPool::CachingPool;

  void prefetch(const Request& request, const Placement& returned) override {
    prefetch_block(returned.block);
    prefetch_if_within(idle_by_key_, request.key);
    if (const uint64_t key = fetched_keys_.exchange(request.key); key < idle_by_key_.size())
      prefetch_block(idle_by_key_[key].newest);
  }

 private:
  /// The idle blocks of one key, linked from the newest down.
  struct Stack {
    BlockId newest = kNone;
    uint32_t count = 0;
  };

  BlockId take(const Request& request) override {
    Stack& stack = grow_to(idle_by_key_, request.key);
    if (stack.count == 0) return kNone;
    --stack.count;
    return std::exchange(stack.newest, block_of(stack.newest).link);
  }

  void remember(BlockId id, CachedBlock& block) override {
    Stack& stack = grow_to(idle_by_key_, block.key);
    block.link = std::exchange(stack.newest, id);
    ++stack.count;
  }

  void forget(const CachedBlock& block) override { --idle_by_key_[block.key].count; }

  std::vector<Stack> idle_by_key_;
  FetchedIndices fetched_keys_;
};

}  // namespace

PolicyInfo shape_pool_policy() {
  return {
      .name = "shape-pool",
      .summary = "Reuses a returned tensor only for exactly the same shape and dtype.",
      .options = {{"zero", OptionType::flag, "true", "zero memory before handing it out"},
                  kMaxCachedOption,
                  kMaxAgeOption,
                  kTrimOption},
      .configure =
          [](const Options& options) {
            PolicyFactory factory = factory_of<ShapePool>(options);
            factory.zeroes_memory = options.flag("zero");
            return factory;
          },
      .reads_keys = true,
  };
}

}  // namespace vkpool
