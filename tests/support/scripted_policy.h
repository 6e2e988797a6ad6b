#pragma once

#include <cstdint>
#include <vector>

#include "vkpool/policy.h"

namespace vkpool::test {

/// For planting faults: puts the Nth request at the Nth offset of one block, legal or not.
class ScriptedPolicy final : public Policy {
 public:
  struct Script {
    std::vector<uint64_t> offsets;
    uint64_t block_size = 1 << 20;
    bool release_on_return = false;
  };

  static PolicyFactory factory(const Script& script) {
    return {
        [script](Backing& backing) { return std::make_unique<ScriptedPolicy>(backing, script); },
        /*zeroes_memory=*/false, /*handles_granularity=*/true};
  }

  ScriptedPolicy(Backing& backing, Script script) : backing_(backing), script_(std::move(script)) {}

  std::optional<Placement> allocate(const Request& /*request*/) override {
    if (!block_) block_ = backing_.acquire(script_.block_size);
    return block_ ? std::optional(Placement{*block_, script_.offsets.at(served_++)}) : std::nullopt;
  }

  void deallocate(const Placement& placement) override {
    if (script_.release_on_return) backing_.release(placement.block);
  }

 private:
  Backing& backing_;
  Script script_;
  std::optional<BlockId> block_;
  size_t served_ = 0;
};

}  // namespace vkpool::test
