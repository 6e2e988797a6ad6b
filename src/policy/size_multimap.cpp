// The Vulkan memory pool of alibaba/MNN 1.1.0, commit d6795ad0318f. The options are ours.

#include <absl/container/btree_map.h>

#include "policy/caching_pool.h"
#include "policy/registry.h"

namespace vkpool {
namespace {

class SizeMultimap final : public CachingPool {
 public:
  SizeMultimap(Backing& backing, const Options& options)
      : CachingPool(backing, options), max_slack_(options.optional_ratio("max_slack")) {}

 private:
  BlockId take(const Request& request) override {
    const auto smallest = idle_.lower_bound(request.size);
    if (smallest == idle_.end()) return kNone;
    const uint64_t slack = smallest->first - request.size;
    if (max_slack_ && max_slack_->compare(slack, request.size) > 0) return kNone;
    const BlockId id = smallest->second;
    idle_.erase(smallest);
    return id;
  }

  void remember(BlockId id, CachedBlock& block) override { idle_.emplace(block.size, id); }

  void forget(const CachedBlock& block) override { idle_.erase(idle_.lower_bound(block.size)); }

  std::optional<Ratio> max_slack_;
  /// Sorted by size, then by the order of return.
  absl::btree_multimap<uint64_t, BlockId> idle_;
};

}  // namespace

PolicyInfo size_multimap_policy() {
  return {
      .name = "size-multimap",
      .summary = "Reuses the smallest returned allocation that is large enough, unsplit.",
      .options = {{"max_slack", OptionType::ratio, kOptionOff,
                   "how much larger than the request a reused allocation may be", 0,
                   "off|4%..400%"},
                  kMaxCachedOption,
                  kMaxAgeOption,
                  kTrimOption},
      .configure = factory_of<SizeMultimap>,
  };
}

}  // namespace vkpool
