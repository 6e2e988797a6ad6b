#pragma once

#include <cstdint>
#include <string_view>

#include "core/error.h"
#include "core/units.h"

namespace vkpool {

/// Far above real use; input past one is refused as soon as it gets there.
struct TraceLimits {
  /// One event, one CSV row or one value of the header.
  uint64_t event_bytes = 16 * kMB;
  /// What --limit calls it; a reader that gives it another limit's value also changes this.
  const char* event_bytes_name = "line";
  uint64_t nesting = 64;
  uint64_t rank = 64;
  /// Event indices are 32 bits wide.
  uint64_t events = 500'000'000;
  /// Formats that are held whole: a pickle or a VMA dump, and the values in a pickle.
  uint64_t document_bytes = 4 * kGB - 1;
  uint64_t pickle_values = 100'000'000;
  /// After decompression.
  uint64_t total_bytes = 128 * kGB;

  void require_events_within(uint64_t count) const {
    if (count <= events) return;
    fail("it has more than the limit of {} events; split it, or raise --limit events",
         format_count(events));
  }
};

/// Applies "name=value,...", as `--limit` takes it. Throws an InputError.
void set_input_limits(std::string_view text, TraceLimits& limits);

}  // namespace vkpool
