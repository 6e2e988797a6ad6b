#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/repetitions.h"
#include "analysis/tally.h"

namespace vkpool {

/// Requests that stay live while the work is repeated, and that keep coming.
struct Pile : Amount {
  /// The requests are in ascending order.
  std::vector<uint32_t> requests;
  Ranking by_tag;
  /// Ranks the requests that have a stack but no tag.
  Ranking by_stack;
  /// `adding` repetitions add to the pile, within a span of `spanned` repetitions.
  uint32_t adding = 0;
  uint32_t spanned = 0;

  uint64_t bytes_per_repetition() const { return bytes / std::max(spanned, 1U); }
  bool holds(uint32_t request) const { return std::ranges::binary_search(requests, request); }
};

/// A leak is live memory that rises with each repetition of the same work, whatever happens to it
/// at exit. docs/profile.md has the rules.
struct Leaks {
  Repetitions repetitions;
  /// For each request, the repetitions that make and return it, or `kNone` where there is none.
  std::vector<std::pair<uint32_t, uint32_t>> lives;
  Pile leaked;
  /// This memory rose for a good part of the run, and then stayed level.
  Pile levelled;
  /// This memory still rises, but ever more slowly. A longer run would tell a cache from a leak.
  Pile slowing;
  bool decided = false;

  /// Returns whether the trace leaks, or std::nullopt if it cannot tell.
  std::optional<bool> verdict() const {
    return decided ? std::optional(leaked.count > 0) : std::nullopt;
  }
};

Leaks find_leaks(const TraceIndex& index, uint64_t warmup);

}  // namespace vkpool
