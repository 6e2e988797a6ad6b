#pragma once

#include <cstdint>
#include <functional>

#include "vulkan/context.h"

namespace vkpool {

/// Gathers commands into few submissions. Steps run strictly in order, because one step's memory
/// is often the next one's under another handle.
class Batch {
 public:
  static constexpr uint32_t kMostSteps = 256;

  /// `on_done` runs each time submitted work has completed.
  Batch(Context& context, std::function<void()> on_done);

  /// The command buffer for a step that touches `bytes`, after a barrier. It may submit the steps
  /// before it. Throws CallFailed, as does `finish`.
  VkCommandBuffer step(uint64_t bytes);
  /// Submits what is recorded and waits for it.
  void finish();
  bool idle() const { return steps_ == 0; }

 private:
  void barrier(VkPipelineStageFlags stages, VkAccessFlags access);

  Context& context_;
  std::function<void()> on_done_;
  Owned<VkCommandPool> pool_;
  Owned<VkFence> fence_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  uint32_t steps_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace vkpool
