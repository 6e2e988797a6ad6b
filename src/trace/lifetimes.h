#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace vkpool {

/// One row of minimalloc's CSV, or of a plan. Times are half-open.
struct LifetimeRow {
  struct Gap {
    int64_t lower = 0;
    int64_t upper = 0;
    /// The range of its bytes that the buffer still holds during the gap. Equal values mean none.
    uint64_t held_from = 0;
    uint64_t held_to = 0;
  };

  std::string id;
  int64_t lower = 0;
  int64_t upper = 0;
  uint64_t size = 0;
  uint64_t alignment = 1;
  std::optional<uint64_t> offset;
  /// A negative value means that there is no hint.
  int64_t hint = -1;
  /// The gaps are sorted, do not overlap, and lie within the buffer's lifetime.
  std::vector<Gap> gaps;
  uint32_t arena = 0;
  uint32_t line = 0;
};

/// What a file of lifetimes holds beyond what a trace can.
struct Lifetimes {
  /// Set by the caller if it has no use for the trace's events.
  bool rows_only = false;
  bool found = false;
  std::vector<LifetimeRow> rows;
  /// The file's time for each event of the trace.
  std::vector<int64_t> event_times;
  /// What a plan in JSON says its arenas need, each and together.
  std::vector<uint64_t> arena_bytes;
  std::optional<uint64_t> total_bytes;
};

}  // namespace vkpool
