#pragma once

#include <algorithm>
#include <span>

#include "vkpool/policy.h"

namespace vkpool {

/// Calls `visit(run)` for the memory under the first `bytes`. The last run may end mid-page.
template <typename Visit>
void for_each_run(std::span<const PageRun> runs, uint64_t bytes, Visit visit) {
  for (auto run = runs.begin(); run != runs.end() && bytes > 0; ++run) {
    const uint64_t taken = std::min(bytes, run->size);
    visit(PageRun{run->block, run->offset, taken});
    bytes -= taken;
  }
}

}  // namespace vkpool
