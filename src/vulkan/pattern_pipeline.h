#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/units.h"
#include "vkpool/device.h"
#include "vulkan/batch.h"
#include "vulkan/scratch.h"

namespace vkpool {

/// A range of a storage buffer that stands for the bytes from `position` of some resource.
struct PatternRange {
  VkBuffer buffer = VK_NULL_HANDLE;
  uint64_t offset = 0;
  uint64_t bytes = 0;
  uint64_t position = 0;
};

/// Runs pattern.comp. Its scratch memory holds a staging area, and the words in which checks
/// report.
class PatternPipeline {
 public:
  /// The shader works in cells; a range's position is a multiple of this.
  static constexpr uint64_t kCellBytes = 16;
  static constexpr uint64_t kStagingBytes = 4 * kMB;
  /// This is below the smallest maxStorageBufferRange that Vulkan allows.
  static constexpr uint64_t kMostRangeBytes = 64 * kMB;

  /// Throws CallFailed, as do the methods.
  explicit PatternPipeline(Context& context);

  /// The staging area starts at offset 0 of this buffer.
  VkBuffer staging() const { return scratch_.buffer(); }

  void write(Batch& batch, const PatternRange& range, const Pattern& pattern);
  void check(Batch& batch, const PatternRange& range, const Pattern& pattern, uint64_t ticket);
  /// Call this when a batch has completed. Returns the batch's first failed check.
  std::optional<Mismatch> collect();

 private:
  void dispatch(VkCommandBuffer commands, const PatternRange& range, const Pattern& pattern,
                uint32_t result);

  Context& context_;
  Scratch scratch_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkShaderModule> shader_;
  Owned<VkPipeline> pipeline_;
  Owned<VkDescriptorPool> sets_;
  uint32_t* results_;
  /// Has an entry for each check in the batch, with the position of its range.
  std::vector<Mismatch> pending_;
};

}  // namespace vkpool
