#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/csv_rows.h"
#include "trace/limits.h"

namespace vkpool {

/// One row of minimalloc's CSV. Times are half-open.
struct LifetimeRow {
  struct Gap {
    int64_t lower = 0;
    int64_t upper = 0;
    /// The bytes of itself that it still holds then; none if these are equal.
    uint64_t held_from = 0;
    uint64_t held_to = 0;
  };

  std::string id;
  int64_t lower = 0;
  int64_t upper = 0;
  uint64_t size = 0;
  uint64_t alignment = 1;
  std::optional<uint64_t> offset;
  std::optional<int64_t> hint;
  /// In order, apart, and within its life.
  std::vector<Gap> gaps;
  uint64_t line = 0;
};

/// `rows` is on the header. Throws a LineError.
std::vector<LifetimeRow> read_lifetime_rows(CsvRows& rows, const TraceLimits& limits);

}  // namespace vkpool
