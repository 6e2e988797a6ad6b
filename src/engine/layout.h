#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "engine/spec_resolver.h"
#include "trace/trace.h"

namespace vkpool {

/// Where every request of a trace goes, known before its first event.
struct Layout {
  struct Arena {
    /// A size of 0 means that the arena is not allocated.
    uint64_t size = 0;
    uint32_t memory_type = 0;
  };

  struct Place {
    uint64_t offset = 0;
    uint32_t arena = 0;
  };

  std::vector<Arena> arenas;
  /// Indexed by request.
  std::vector<Place> places;
  uint64_t lower_bound = 0;
  bool optimal = false;
};

/// The function is given the resolved specs. A spec that the device cannot meet has a size of 0.
using MakeLayout =
    std::function<Layout(const Trace&, const std::vector<ResolvedSpec>&, const DeviceInfo&)>;

}  // namespace vkpool
