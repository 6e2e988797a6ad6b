#pragma once

#include <functional>
#include <optional>

#include "vulkan/batch.h"
#include "vulkan/pattern_copier.h"
#include "vulkan/pattern_pipeline.h"
#include "vulkan/resource.h"

namespace vkpool {

/// Writes and checks patterns in resources, all on the device, so their memory is never mapped.
///
/// The shader works on storage buffers in place. Other buffers, the last bytes of an odd size, and
/// colour images go through the staging area. Depth and multisampled images, whose bytes transfers
/// do not preserve, are reached through a buffer over the same memory. On lavapipe, buffers are
/// verified with copies instead, because its shaders move one word at a time.
class PatternWriter {
 public:
  /// `before_scratch` runs before each allocation that the writer makes, and may throw.
  PatternWriter(Context& context, std::function<void()> before_scratch);

  /// These two return false if the resource's bytes cannot be reached, and throw CallFailed.
  bool write(Resource& resource, const Pattern& pattern);
  bool check(Resource& resource, const Pattern& pattern, uint64_t ticket);
  void finish() { batch_.finish(); }
  Batch& batch() { return batch_; }

  bool idle() const { return batch_.idle(); }
  /// Rises each time all the work queued before has completed.
  uint64_t batches_done() const { return batches_done_; }
  uint64_t scratch_allocations() const { return (pipeline_ ? 1 : 0) + (copier_ ? 1 : 0); }
  const std::optional<Mismatch>& mismatch() const { return mismatch_; }

 private:
  /// A task is a check if it has a ticket, and otherwise a write.
  struct Task {
    const Pattern& pattern;
    std::optional<uint64_t> ticket;
  };
  using Copy = std::function<void(VkCommandBuffer)>;

  bool run(Resource& resource, const Task& task);
  void run_on_buffer(VkBuffer buffer, uint64_t size, bool storage, const Task& task);
  void run_on_texels(const Resource& resource, const Task& task);
  void run_staged(uint64_t bytes, uint64_t position, const Task& task, const Copy& copy);
  void run_shader(const PatternRange& range, const Task& task);
  bool clear_image(const Resource& resource, bool ones);
  void take_over_memory(const Resource& resource);
  bool make_alias(Resource& resource);
  void collect();
  PatternPipeline& pipeline();
  PatternCopier& copier();

  Context& context_;
  std::function<void()> before_scratch_;
  bool verifies_with_copies_;
  std::optional<PatternPipeline> pipeline_;
  std::optional<PatternCopier> copier_;
  Batch batch_;
  uint64_t batches_done_ = 0;
  std::optional<Mismatch> mismatch_;
};

}  // namespace vkpool
