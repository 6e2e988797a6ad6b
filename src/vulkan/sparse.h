#pragma once

#include <optional>
#include <span>

#include "vulkan/resource.h"

namespace vkpool {

/// Asks the driver what its sparse buffers need. Returns std::nullopt if the context has no sparse
/// queue, or the driver makes no such buffer.
std::optional<SparseLimits> probe_sparse_limits(const Context& context);

/// One call of vkQueueBindSparse. Vulkan does not order it with other work on the queue, so the
/// buffer may be used only after `wait`. The methods throw CallFailed.
class SparseBind {
 public:
  explicit SparseBind(Context& context);

  /// The caller must hold the sparse queue.
  void submit(VkBuffer buffer, std::span<const VkSparseMemoryBind> ranges);
  void wait(uint64_t timeout_ns) const;

 private:
  Context& context_;
  Owned<VkFence> fence_;
};

}  // namespace vkpool
