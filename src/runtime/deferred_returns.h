#pragma once

#include <absl/container/btree_map.h>

#include <vector>

#include "vkpool/pool.h"
#include "vulkan/context.h"

namespace vkpool {

/// Returns that wait for the device. The driver is asked once for each fence or semaphore.
class DeferredReturns {
 public:
  explicit DeferredReturns(const Context& context);

  /// Throws an InputError.
  void add(const After& after, uint64_t id);
  /// Removes and returns the ids whose wait is over. If it throws CallFailed, it removes none.
  std::vector<uint64_t> take_ready();

 private:
  struct Signal {
    VkFence fence;
    VkSemaphore timeline;
    absl::btree_multimap<uint64_t, uint64_t> ids_by_value;
    /// This is std::nullopt while a fence is unsignalled.
    std::optional<uint64_t> reached;
  };

  std::optional<uint64_t> ask(const Signal& signal) const;

  const Context& context_;
  PFN_vkGetSemaphoreCounterValue counter_value_;
  std::vector<Signal> signals_;
};

}  // namespace vkpool
