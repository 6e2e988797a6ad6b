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

 private:
  struct Neighbours {
    BlockId older = kNone;
    BlockId newer = kNone;
  };

  std::optional<BlockId> take(const Request& request) override {
    BlockId& newest = newest_of(request.key);
    if (newest == kNone) return std::nullopt;
    const BlockId id = std::exchange(newest, same_key_[newest].older);
    if (newest != kNone) same_key_[newest].newer = kNone;
    return id;
  }

  void remember(BlockId id, const Block& block) override {
    BlockId& newest = newest_of(block.key);
    grow_to(same_key_, id) = {.older = newest};
    if (newest != kNone) same_key_[newest].newer = id;
    newest = id;
  }

  void forget(BlockId id, const Block& block) override {
    const BlockId newer = same_key_[id].newer;
    (newer == kNone ? newest_of(block.key) : same_key_[newer].older) = kNone;
  }

  BlockId& newest_of(uint32_t key) {
    if (key >= newest_by_key_.size()) newest_by_key_.resize(key + 1, kNone);
    return newest_by_key_[key];
  }

  std::vector<BlockId> newest_by_key_;
  std::vector<Neighbours> same_key_;
};

}  // namespace

PolicyInfo shape_pool_policy() {
  return {
      .name = "shape-pool",
      .summary = "Reuses a returned tensor only for exactly the same shape and dtype.",
      .options = {{"zero", OptionType::flag, "true", "zero memory before handing it out"},
                  kMaxCachedOption,
                  kTrimOption},
      .configure =
          [](const Options& options) {
            PolicyFactory factory = factory_of<ShapePool>(options);
            factory.zeroes_memory = options.flag("zero");
            return factory;
          },
  };
}

}  // namespace vkpool
