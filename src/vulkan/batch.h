#pragma once

#include <cstdint>
#include <deque>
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
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

  /// Returns the command buffer for a step that touches `bytes`, after a barrier. It may submit
  /// earlier steps. These methods throw CallFailed.
  VkCommandBuffer step(uint64_t bytes);
  /// Submits what is recorded. Whatever the queue is given later sees its writes.
  void submit();
  /// Submits what is recorded, and waits for every submission.
  void finish();
  /// Submissions are numbered from 1.
  uint64_t submissions() const { return finished_ + in_flight_; }
  bool has_run(uint64_t submission) const;
  void wait_for(uint64_t submission);
  /// Counts the steps since the last `finish`.
  uint32_t steps() const { return steps_; }
  bool idle() const { return steps_ == 0; }

 private:
  struct Submission {
    explicit Submission(Context& context, VkCommandPool pool);

    Owned<VkFence> fence;
    VkCommandBuffer commands = VK_NULL_HANDLE;
  };

  void barrier(VkPipelineStageFlags stages, VkAccessFlags access);

  Context& context_;
  std::function<void()> on_done_;
  Owned<VkCommandPool> pool_;
  /// Submissions in flight come first, and the rest are spare.
  std::deque<Submission> submissions_;
  uint64_t finished_ = 0;
  size_t in_flight_ = 0;
  /// This is null unless commands are being recorded.
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  uint32_t steps_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace vkpool
