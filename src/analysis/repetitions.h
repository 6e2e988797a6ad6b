#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/trace_index.h"

namespace vkpool {

/// With fewer, nothing that stays can be told from what is meant to.
inline constexpr uint32_t kLeastRepetitions = 3;

/// The times that a program does the same work again: its steps, frames or tokens.
struct Repetitions {
  struct One {
    uint32_t first_event = 0;
    /// Equal for those whose marks differ only in their numbers.
    uint32_t kind = 0;
    /// It loads or warms up, and is no repetition of the work.
    bool prepares = false;
  };

  /// Whatever comes before the first belongs to it.
  std::vector<One> all;
  /// The marks did not show them, so they were found in the requests themselves.
  bool from_events = false;

  uint32_t count() const {
    return static_cast<uint32_t>(std::ranges::count(all, false, &One::prepares));
  }
};

/// What "frame 7" and "frame 8" have in common.
std::string without_digits(std::string name);

/// A `warmup` longer than the usual one names phases that only prepare.
Repetitions find_repetitions(const TraceIndex& index, uint64_t warmup);

}  // namespace vkpool
