#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>

#include "vkpool/figures.h"

// The one definition of the figures, for a policy and for a program's own allocator alike. While a
// run is under way, the `final_` fields hold the running values.

namespace vkpool {

/// `missed` says that new memory was taken from the device to serve the request.
inline void count_request(Figures& figures, uint64_t bytes, bool missed, bool steady) {
  ++figures.requests;
  figures.allocations += missed ? 1 : 0;
  figures.steady_requests += steady ? 1 : 0;
  figures.steady_allocations += steady && missed ? 1 : 0;
  figures.requested_bytes += bytes;
  ++figures.final_live_requests;
  figures.final_live_bytes += bytes;
  figures.peak_live_bytes = std::max(figures.peak_live_bytes, figures.final_live_bytes);
}

inline void count_return(Figures& figures, uint64_t bytes) {
  assert(figures.final_live_requests > 0 && figures.final_live_bytes >= bytes);
  --figures.final_live_requests;
  figures.final_live_bytes -= bytes;
}

/// `blocks_held` includes the new block. Returns true if it raised the footprint.
inline bool count_block(Figures& figures, uint64_t size, uint64_t blocks_held, uint32_t event) {
  figures.allocated_bytes += size;
  figures.final_reserved_bytes += size;
  figures.peak_device_allocations = std::max(figures.peak_device_allocations, blocks_held);
  if (figures.final_reserved_bytes <= figures.peak_reserved_bytes) return false;
  figures.peak_reserved_bytes = figures.final_reserved_bytes;
  figures.peak_reserved_event = event;
  return true;
}

inline void count_release(Figures& figures, uint64_t size) {
  assert(figures.final_reserved_bytes >= size);
  figures.final_reserved_bytes -= size;
}

}  // namespace vkpool
