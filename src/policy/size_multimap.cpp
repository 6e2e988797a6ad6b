// The Vulkan memory pool of alibaba/MNN 1.1.0, commit d6795ad0318f. The options are ours.

#include <absl/container/btree_map.h>

#include <utility>

#include "policy/caching_pool.h"
#include "policy/registry.h"

namespace vkpool {
namespace {

class SizeMultimap final : public CachingPool {
 public:
  SizeMultimap(Backing& backing, const Options& options)
      : CachingPool(backing, options), max_slack_(options.optional_ratio("max_slack")) {}

 private:
  std::optional<BlockId> take(const Request& request) override {
    const auto smallest = idle_.lower_bound({request.size, 0});
    if (smallest == idle_.end()) return std::nullopt;
    const uint64_t slack = smallest->first.first - request.size;
    if (max_slack_ && max_slack_->compare(slack, request.size) > 0) return std::nullopt;
    const BlockId id = smallest->second;
    idle_.erase(smallest);
    return id;
  }

  void remember(BlockId id, const Block& block) override {
    idle_.try_emplace({block.size, block.returned_at}, id);
  }

  void forget(BlockId /*id*/, const Block& block) override {
    idle_.erase({block.size, block.returned_at});
  }

  std::optional<Ratio> max_slack_;
  /// By size, then by the order of return.
  absl::btree_map<std::pair<uint64_t, uint64_t>, BlockId> idle_;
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
                  kTrimOption},
      .configure = factory_of<SizeMultimap>,
  };
}

}  // namespace vkpool
