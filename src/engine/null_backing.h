#pragma once

#include <string>

#include "vkpool/policy.h"

namespace vkpool {

/// Grants every block and only counts them, for trying a policy out.
class NullBacking final : public Backing {
 public:
  std::optional<BlockId> acquire(uint64_t /*size*/) override { return acquired_++; }
  void release(BlockId /*block*/) override {}
  void clear_other_pools() override {}
  void refuse(std::string /*reason*/) override {}
  const DeviceLimits& limits() const override { return limits_; }
  MemoryUse memory_use() const override { return {}; }

  uint32_t acquired() const { return acquired_; }

 private:
  DeviceLimits limits_;
  uint32_t acquired_ = 0;
};

}  // namespace vkpool
