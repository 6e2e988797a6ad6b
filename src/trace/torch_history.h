#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace vkpool {

/// The key in `meta` of a snapshot's settings, as PYTORCH_ALLOC_CONF would give them.
inline constexpr const char* kAllocatorConfKey = "allocator_conf";
/// A private pool's requests are on streams with this in their name, so that nothing shares with
/// them.
inline constexpr std::string_view kPrivateStreamWord = " in pool ";

struct SegmentPlace {
  uint64_t id = 0;
  uint32_t stream = 0;
};

/// Reads it from the events, so that a converted snapshot has it too. `places` is indexed by
/// reservation. Returns std::nullopt unless every id is an address.
std::optional<TorchHistory> torch_history_of(const Trace& trace,
                                             const std::vector<SegmentPlace>& places,
                                             std::set<uint32_t> private_streams);

}  // namespace vkpool
