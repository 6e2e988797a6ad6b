#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/units.h"
#include "vkpool/device.h"
#include "vulkan/batch.h"
#include "vulkan/scratch.h"

namespace vkpool {

/// Writes and checks buffers with copies alone, for a driver whose shaders are far slower than its
/// copies. A unique pattern is tiles of random bytes, each from a place in the scratch memory that
/// its seed and number pick. A check copies the tiles back, and the host compares them while the
/// device goes on.
class PatternCopier {
 public:
  /// Throws CallFailed, as do the methods.
  explicit PatternCopier(Context& context);

  void write_unique(Batch& batch, VkBuffer buffer, uint64_t size, const Pattern& pattern);
  void check(Batch& batch, VkBuffer buffer, uint64_t size, const Pattern& pattern, uint64_t ticket);
  /// Call this when a batch has completed. Returns the first failed check so far.
  std::optional<Mismatch> collect();

 private:
  /// These are sized to stay in a core's own cache.
  static constexpr uint64_t kTileBytes = 128 * kKB;
  static constexpr uint64_t kTileStarts = 512 * kKB;
  static constexpr uint64_t kTrayBytes = kMB;
  static constexpr size_t kTrays = 4;

  struct Tile {
    Pattern pattern;
    uint64_t ticket = 0;
    /// Its places in the resource and in the scratch memory.
    uint64_t position = 0;
    uint64_t copy = 0;
    uint64_t bytes = 0;
  };
  /// The tiles that one submission copies back.
  struct Tray {
    std::vector<Tile> tiles;
    uint64_t used = 0;
    uint64_t submission = 0;
  };

  static uint64_t source_of(const Pattern& pattern, uint64_t position);
  void take_next_tray(Batch& batch);
  void compare(Tray& tray);
  std::optional<uint64_t> first_bad_byte(const Tile& tile) const;

  Context& context_;
  Scratch scratch_;
  std::array<Tray, kTrays> trays_;
  size_t current_ = 0;
  std::vector<VkBufferCopy> regions_;
  std::optional<Mismatch> mismatch_;
};

}  // namespace vkpool
