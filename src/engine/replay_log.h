#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "engine/page_runs.h"
#include "engine/spec_resolver.h"
#include "trace/trace.h"

namespace vkpool {

/// Everything that the engine saw a policy do. With the trace, it gives the state of every block at
/// every event.
struct ReplayLog {
  /// A block taken from the device, or given back.
  struct Change {
    uint64_t size = 0;
    /// The index in the trace's `events` of the event that made this change.
    uint32_t step = 0;
    BlockId block = 0;
    /// This is `kNone` for dedicated memory.
    uint32_t pool = kNone;
    bool acquired = false;
    uint8_t heap = 0;
  };

  struct Placed {
    uint64_t offset = 0;
    BlockId block = 0;
    uint32_t pool = kNone;

    /// Lazily allocated memory is in no figure, so the log has no block for it.
    bool is_lazy() const { return block == kNone; }
  };

  /// The changes made during one event.
  struct Changes {
    std::deque<Change>::const_iterator first;
    std::deque<Change>::const_iterator last;

    auto begin() const { return first; }
    auto end() const { return last; }
  };

  std::deque<Change> changes;
  /// Indexed by request. The list ends before a request that failed.
  std::deque<Placed> placements;
  /// The memory of each request that is in a view or spans blocks. Its entry in `placements` is
  /// where the first piece starts.
  std::map<uint32_t, std::vector<PageRun>> pieces;
  /// For each view, in order, the request that was being served when it was bound.
  std::vector<uint32_t> bound_for;
  /// Indexed by spec.
  std::vector<ResolvedSpec> resolved_specs;
  /// The number of events that were begun, including one that failed.
  uint32_t steps = 0;

  bool served(uint32_t request) const { return request < placements.size(); }
  bool needed_bind(uint32_t request) const {
    return std::ranges::binary_search(bound_for, request);
  }

  /// Calls `visit(placed, size)` for each stretch of memory under a request's first `bytes`.
  template <typename Visit>
  void for_each_piece(uint32_t request, uint64_t bytes, Visit&& visit) const {
    const Placed& first = placements[request];
    const auto several = pieces.find(request);
    if (several == pieces.end()) return visit(first, bytes);
    for_each_run(several->second, bytes, [&](const PageRun& piece) {
      visit(Placed{piece.offset, piece.block, first.pool}, piece.size);
    });
  }

  /// Calls `visit(event, changes)` for each event that was begun. A request is placed after its
  /// changes, and a return comes before them.
  template <typename Visit>
  void walk(const Trace& trace, Visit&& visit) const {
    auto next = changes.begin();
    auto event = trace.events.begin();
    for (uint32_t step = 0; step < steps; ++step, ++event) {
      const auto first = next;
      while (next != changes.end() && next->step == step) ++next;
      visit(*event, Changes{first, next});
    }
  }
};

}  // namespace vkpool
