#include "analysis/policy_probe.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "engine/null_backing.h"

namespace vkpool {
namespace {

constexpr Request kSmallRequest{.size = 64};

/// Returns true if the policy serves a repeated request from returned memory, but not `other`.
bool tells_apart(const PolicyFactory& policy, const Request& other) {
  NullBacking backing;
  const auto pool = policy.create(backing);
  const auto misses = [&](const Request& request) {
    const uint32_t before = backing.acquired();
    if (const auto placement = pool->allocate(request)) pool->deallocate(*placement);
    return backing.acquired() > before;
  };
  misses(kSmallRequest);
  return !misses(kSmallRequest) && misses(other);
}

}  // namespace

PolicyProbe::PolicyProbe(PolicyFactory policy) : policy_(std::move(policy)) {
  if (!policy_.create) return;
  keyed_ = tells_apart(policy_, {.size = kSmallRequest.size, .key = 1});
  separates_streams_ = tells_apart(policy_, {.size = kSmallRequest.size, .stream = 1});
}

uint64_t PolicyProbe::rounding_of(const Request& request) {
  // Each new size costs two pools, and rounding that matters shows in the first sizes too.
  constexpr size_t kMostSizes = 4096;
  if (!policy_.create || request.separate) return 0;
  const std::pair key(request.size, request.alignment);
  if (const auto known = roundings_.find(key); known != roundings_.end()) return known->second;
  if (roundings_.size() == kMostSizes) return 0;
  return roundings_[key] = measure_rounding({request.size, request.alignment});
}

uint64_t PolicyProbe::measure_rounding(const Request& request) const {
  const uint64_t aligned = align_up(request.size, request.alignment);
  uint64_t tail = 0;
  // Returns the distance from the request to `next`, if `next` is placed after it in the same
  // block.
  const auto distance_to = [&](const Request& next) -> std::optional<uint64_t> {
    NullBacking backing;
    const auto pool = policy_.create(backing);
    const auto first = pool->allocate(request);
    const auto second = pool->allocate(next);
    if (!first || !second) return aligned;
    const uint64_t block = backing.size_of(first->block);
    tail = block - std::min(block, first->offset + aligned);
    const bool together = first->block == second->block;
    const uint64_t distance = second->offset - std::min(second->offset, first->offset);
    pool->deallocate(*second);
    pool->deallocate(*first);
    return together ? std::optional(std::max(distance, aligned)) : std::nullopt;
  };
  if (const auto distance = distance_to(request)) return *distance - aligned;
  // A second request does not fit the block. The tail is rounding if no smaller request may use it.
  if (tail < 2 * kSmallRequest.alignment || distance_to({.size = tail / 2, .key = 1})) return 0;
  return tail;
}

}  // namespace vkpool
