#pragma once

#include <cstdint>
#include <string_view>

#include "core/error.h"
#include "core/units.h"

namespace vkpool {

/// These limits are far above real use. Input is refused as soon as it exceeds any of them.
struct TraceLimits {
  /// Limits one event, one CSV row or one value of the header.
  uint64_t event_bytes = 16 * kMB;
  /// The name of `event_bytes` in --limit. A reader that substitutes another limit also changes
  /// this.
  const char* event_bytes_name = "line";
  uint64_t nesting = 64;
  uint64_t rank = 64;
  /// Event indices are 32 bits wide.
  uint64_t events = 500'000'000;
  /// These two limit formats that are held whole: a pickle's or VMA dump's bytes, and a pickle's
  /// values.
  uint64_t document_bytes = 4 * kGB - 1;
  uint64_t pickle_values = 100'000'000;
  /// Limits the input's size after decompression.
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
