#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/trace_index.h"

namespace vkpool {

/// With fewer repetitions, leaked memory cannot be told from memory that is meant to stay.
inline constexpr uint32_t kLeastRepetitions = 3;

/// The times that a program does the same work again: its steps, frames or tokens.
struct Repetitions {
  struct One {
    uint32_t first_event = 0;
    /// Repetitions whose marks differ only in their numbers have the same kind.
    uint32_t kind = 0;
    /// True if this part loads or warms up, and so does not repeat the work.
    bool prepares = false;
  };

  /// Events before the first repetition count as part of it.
  std::vector<One> all;
  /// True if the marks showed no repetitions, so they were found in the requests themselves.
  bool from_events = false;

  uint32_t count() const {
    return static_cast<uint32_t>(std::ranges::count(all, false, &One::prepares));
  }
};

/// Removes digits, so that "frame 7" and "frame 8" compare equal.
std::string without_digits(std::string name);

/// A `warmup` longer than the usual one names phases that only prepare.
Repetitions find_repetitions(const TraceIndex& index, uint64_t warmup);

}  // namespace vkpool
