// The Vulkan memory pool of alibaba/MNN 1.1.0, commit d6795ad0318f. The options are ours.

#include <absl/container/btree_map.h>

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
  /// Sorted by size.
  using Queues = std::vector<Queue>;
  static constexpr size_t kMostQueuesInClass = 256;

  static Queues::iterator at_least(Queues& queues, uint64_t size) {
    return std::ranges::lower_bound(queues, size, {}, &Queue::size);
  }

  /// Returns the queue of the smallest blocks of at least `size` bytes, or null.
  Queue* smallest(uint64_t size) {
    uint32_t bin = SizeClasses::bin_of(size);
    Queue* found = nullptr;
    if (const auto own = at_least(idle_[bin], size); own != idle_[bin].end()) {
      found = &*own;
    } else if ((bin = filled_.first_from(bin + 1)) != SizeClasses::kCount) {
      found = &idle_[bin].front();
    }
    if (overflow_.empty()) [[likely]]
      return found;
    const auto other = overflow_.lower_bound(size);
    const bool is_smaller =
        other != overflow_.end() && (found == nullptr || other->first < found->size);
    return is_smaller ? &other->second : found;
  }

  BlockId take(const Request& request) override {
    Queue* const queue = smallest(request.size);
    if (queue == nullptr ||
        (max_slack_ && max_slack_->compare(queue->size - request.size, request.size) > 0))
      return kNone;
    return take_oldest(*queue);
  }

  BlockId take_oldest(Queue& queue) {
    const BlockId id = queue.oldest;
    const uint64_t size = queue.size;
    if (id != queue.newest) {
      queue.oldest = block_of(id).link;
    } else if (overflow_.empty() || overflow_.erase(size) == 0) {
      const uint32_t bin = SizeClasses::bin_of(size);
      idle_[bin].erase(idle_[bin].begin() + (&queue - idle_[bin].data()));
      filled_.erase_if(bin, idle_[bin].empty());
    }
    return id;
  }

  void remember(BlockId id, CachedBlock& block) override {
    const auto append_to = [&](Queue& queue) {
      block_of(std::exchange(queue.newest, id)).link = id;
    };
    const uint32_t bin = SizeClasses::bin_of(block.size);
    const auto place = at_least(idle_[bin], block.size);
    if (place != idle_[bin].end() && place->size == block.size) return append_to(*place);
    if (idle_[bin].size() < kMostQueuesInClass &&
        (overflow_.empty() || !overflow_.contains(block.size))) {
      idle_[bin].insert(place, {block.size, id, id});
      filled_.insert(bin);
    } else if (const auto [entry, is_new] =
                   overflow_.try_emplace(block.size, Queue{block.size, id, id});
               !is_new) {
      append_to(entry->second);
    }
  }

  void forget(const CachedBlock& block) override { take_oldest(*smallest(block.size)); }

  std::optional<Ratio> max_slack_;
  /// Indexed by size class.
  std::vector<Queues> idle_ = std::vector<Queues>(SizeClasses::kCount);
  SizeClasses filled_;
  /// The queues of classes with so many sizes that a vector would be slow.
  absl::btree_map<uint64_t, Queue> overflow_;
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
