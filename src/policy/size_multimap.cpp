// The Vulkan memory pool of alibaba/MNN 1.1.0, commit d6795ad0318f. The options are ours.

#include <algorithm>
#include <vector>

#include "policy/caching_pool.h"
#include "policy/ranges/size_classes.h"
#include "policy/registry.h"

namespace vkpool {
namespace {

class SizeMultimap final : public CachingPool {
 public:
  SizeMultimap(Backing& backing, const Options& options)
      : CachingPool(backing, options), max_slack_(options.optional_ratio("max_slack")) {}

 private:
  /// The idle blocks of one size, linked in the order of return.
  struct Queue {
    uint64_t size = 0;
    BlockId oldest = kNone;
    BlockId newest = kNone;
  };
  /// Sorted by size. It stays short, because n sizes in one wide class take 32 n² bytes or more.
  using Queues = std::vector<Queue>;

  static Queues::iterator at_least(Queues& queues, uint64_t size) {
    return std::ranges::lower_bound(queues, size, {}, &Queue::size);
  }

  BlockId take(const Request& request) override {
    uint32_t bin = SizeClasses::bin_of(request.size);
    auto smallest = at_least(idle_[bin], request.size);
    if (smallest == idle_[bin].end()) {
      bin = filled_.first_from(bin + 1);
      if (bin == SizeClasses::kCount) return kNone;
      smallest = idle_[bin].begin();
    }
    const uint64_t slack = smallest->size - request.size;
    if (max_slack_ && max_slack_->compare(slack, request.size) > 0) return kNone;
    return take_oldest(bin, smallest);
  }

  BlockId take_oldest(uint32_t bin, Queues::iterator queue) {
    const BlockId id = queue->oldest;
    if (id == queue->newest) {
      idle_[bin].erase(queue);
      filled_.erase_if(bin, idle_[bin].empty());
    } else {
      queue->oldest = block_of(id).link;
    }
    return id;
  }

  void remember(BlockId id, CachedBlock& block) override {
    const uint32_t bin = SizeClasses::bin_of(block.size);
    const auto queue = at_least(idle_[bin], block.size);
    if (queue != idle_[bin].end() && queue->size == block.size) {
      block_of(std::exchange(queue->newest, id)).link = id;
    } else {
      idle_[bin].insert(queue, {block.size, id, id});
      filled_.insert(bin);
    }
  }

  void forget(const CachedBlock& block) override {
    const uint32_t bin = SizeClasses::bin_of(block.size);
    take_oldest(bin, at_least(idle_[bin], block.size));
  }

  std::optional<Ratio> max_slack_;
  /// Indexed by size class.
  std::vector<Queues> idle_ = std::vector<Queues>(SizeClasses::kCount);
  SizeClasses filled_;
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
