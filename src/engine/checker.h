#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/ledger.h"
#include "vkpool/policy.h"

namespace vkpool {

/// Proves a policy's actions legal, from the ledger's blocks and its own record of what is live. It
/// shares no code with any policy. Each check returns the fault, or std::nullopt if there is none.
class Checker {
 public:
  using Fault = std::optional<std::string>;
  using DescribeRequest = std::function<std::string(uint32_t)>;

  /// Without `neighbours`, only the constant-time checks run.
  Checker(const Ledger& ledger, uint64_t granularity, bool neighbours, DescribeRequest describe);

  /// Records the placement as request `number` if it is legal.
  [[gnu::always_inline]] Fault place(uint32_t number, const Request& request, uint32_t pool,
                                     const Placement& placement) {
    const Ledger::DeviceBlock* block = ledger_.find(placement.block);
    if (block == nullptr || block->type != request.memory_type || block->pool != pool ||
        placement.offset > block->size || request.size > block->size - placement.offset ||
        (placement.offset & (request.alignment - 1)) != 0) [[unlikely]]
      return place_in_view_or_explain(number, request, pool, placement);
    return neighbours_ ? place_among_neighbours(number, request, placement) : std::nullopt;
  }
  /// `size` is that of the request.
  void remove(const Placement& placement, uint64_t size) {
    if (neighbours_) forget(placement, size);
  }
  Fault check_release(BlockId id, uint32_t pool) const;
  Fault check_bind(std::span<const PageRun> runs, uint32_t pool, uint64_t page_size) const;
  Fault check_destroy(ViewId id, uint32_t pool) const;

 private:
  struct Range {
    uint64_t end = 0;
    uint32_t number = 0;
    bool optimal_image = false;
  };
  using Ranges = absl::btree_map<uint64_t, Range>;
  /// What is live in a block. Many policies put one request in each, and that needs no tree.
  struct Occupants {
    /// Holds the block's request until a second one arrives. Its `end` is 0 if the block is empty.
    Range only;
    uint64_t only_offset = 0;
    std::unique_ptr<Ranges> several;
  };

  Fault place_in_view_or_explain(uint32_t number, const Request& request, uint32_t pool,
                                 const Placement& placement);
  Fault check_view(const Request& request, uint32_t pool, const Placement& placement) const;
  std::string explain_misplacement(const Request& request, uint32_t pool,
                                   const Placement& placement) const;
  Fault place_among_neighbours(uint32_t number, const Request& request, const Placement& placement);
  void forget(const Placement& placement, uint64_t size);
  void forget_range(BlockId block, uint64_t offset);
  Fault check_pair(uint64_t offset, const Range& range, const Ranges::value_type& neighbour) const;

  const Ledger& ledger_;
  uint64_t granularity_;
  bool neighbours_;
  DescribeRequest describe_;
  std::vector<Occupants> live_by_block_;
};

}  // namespace vkpool
