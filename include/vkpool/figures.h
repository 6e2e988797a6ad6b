#pragma once

#include <cstdint>
#include <optional>
#include <vector>

// What a policy cost, counted at the device boundary. docs/figures.md defines each figure.

namespace vkpool {

/// Reserved bytes at one moment, split four ways.
struct Breakdown {
  uint64_t live_bytes = 0;
  uint64_t padding_bytes = 0;
  uint64_t stranded_bytes = 0;
  uint64_t idle_bytes = 0;

  bool operator==(const Breakdown&) const = default;
};

struct HeapUse {
  uint64_t size = 0;
  uint64_t peak_reserved_bytes = 0;

  bool operator==(const HeapUse&) const = default;
};

struct Figures {
  uint64_t requests = 0;
  uint64_t allocations = 0;
  uint64_t steady_requests = 0;
  uint64_t steady_allocations = 0;
  uint64_t available = 0;
  uint64_t requested_bytes = 0;
  uint64_t allocated_bytes = 0;
  uint64_t peak_live_bytes = 0;
  uint64_t final_live_bytes = 0;
  uint64_t final_live_requests = 0;
  uint64_t peak_reserved_bytes = 0;
  uint64_t final_reserved_bytes = 0;
  uint64_t peak_device_allocations = 0;
  /// The event during which `peak_reserved_bytes` was first reached.
  std::optional<uint32_t> peak_reserved_event;
  Breakdown at_peak;
  std::vector<HeapUse> heaps;

  bool operator==(const Figures&) const = default;

  uint64_t reuses() const { return requests - allocations; }
  double reuse_rate() const { return share(reuses(), requests); }
  std::optional<double> steady_reuse_rate() const {
    if (steady_requests == 0) return std::nullopt;
    return share(steady_requests - steady_allocations, steady_requests);
  }
  std::optional<double> overhead() const {
    if (peak_live_bytes == 0) return std::nullopt;
    return share(peak_reserved_bytes, peak_live_bytes);
  }

 private:
  static double share(uint64_t part, uint64_t whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
  }
};

/// What a policy's views cost. They all stay 0 unless it uses sparse binding.
struct BindFigures {
  /// Calls of vkQueueBindSparse, one for each view.
  uint64_t binds = 0;
  uint64_t steady_binds = 0;
  uint64_t bound_pages = 0;
  uint64_t peak_views = 0;
  uint64_t peak_address_space_bytes = 0;

  bool operator==(const BindFigures&) const = default;
};

}  // namespace vkpool
