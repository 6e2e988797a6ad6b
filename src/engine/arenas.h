#pragma once

#include <optional>
#include <vector>

#include "engine/layout.h"
#include "engine/ledger.h"

namespace vkpool {

/// The memory and the handles of a layout, all made at once.
class Arenas {
 public:
  Arenas(const Trace& trace, const MakeLayout& make, SpecResolver& resolver,
         const DeviceInfo& device);

  /// Leaves a bound handle in the cache for each request.
  std::optional<Failure> set_up(Device& device, Ledger& ledger, HandleCache& handles);
  Placement placement_of(uint32_t request) const {
    const Layout::Place& place = layout_.places[request];
    return {blocks_[place.arena], place.offset};
  }
  const PlanFigures& figures() const { return figures_; }

 private:
  std::optional<Failure> bind_handles(Device& device, const Ledger& ledger, HandleCache& handles);

  const Trace& trace_;
  const SpecResolver& resolver_;
  Layout layout_;
  std::vector<BlockId> blocks_;
  PlanFigures figures_;
};

}  // namespace vkpool
