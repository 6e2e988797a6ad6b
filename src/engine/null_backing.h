#pragma once

#include <string>
#include <vector>

#include "vkpool/policy.h"

namespace vkpool {

/// Grants every block and only notes their sizes, for trying a policy out.
class NullBacking final : public Backing {
 public:
  std::optional<BlockId> acquire(uint64_t size) override {
    sizes_.push_back(size);
    return acquired() - 1;
  }
  void release(BlockId /*block*/) override {}
  void clear_other_pools() override {}
  void refuse(std::string /*reason*/) override {}
  const DeviceLimits& limits() const override { return limits_; }
  MemoryUse memory_use() const override { return {}; }

  uint32_t acquired() const { return static_cast<uint32_t>(sizes_.size()); }
  /// Returns 0 for a block that was never granted.
  uint64_t size_of(BlockId block) const { return block < sizes_.size() ? sizes_[block] : 0; }

 private:
  DeviceLimits limits_;
  std::vector<uint64_t> sizes_;
};

}  // namespace vkpool
