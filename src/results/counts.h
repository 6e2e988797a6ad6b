#pragma once

#include <array>

#include "vkpool/figures.h"

namespace vkpool {

struct CountField {
  const char* name;
  uint64_t Figures::*member;
  /// True if a gate compares this figure, so every baseline has it.
  bool gated = false;
};

/// The figures that are written as they are counted, in a report's order.
inline constexpr auto kCountFields = std::to_array<CountField>({
    {"requested_bytes", &Figures::requested_bytes},
    {"allocated_bytes", &Figures::allocated_bytes},
    {"peak_live_bytes", &Figures::peak_live_bytes, true},
    {"final_live_bytes", &Figures::final_live_bytes, true},
    {"final_live_requests", &Figures::final_live_requests},
    {"peak_reserved_bytes", &Figures::peak_reserved_bytes, true},
    {"final_reserved_bytes", &Figures::final_reserved_bytes},
    {"peak_device_allocations", &Figures::peak_device_allocations, true},
});

}  // namespace vkpool
