#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "core/arithmetic.h"
#include "core/slots.h"
#include "engine/page_runs.h"
#include "vkpool/figures.h"
#include "vkpool/policy.h"

namespace vkpool {

/// The part of the ledger that counts views, their pages and their address space, and enforces the
/// limits on them.
class Views {
 public:
  struct View {
    /// There are no runs when no view has this id.
    std::vector<PageRun> runs;
    uint64_t size = 0;
    /// It is `kNone` on a device without handles.
    ResourceId handle = kNone;
    uint32_t pool = kNone;
    uint8_t view_class = 0;
    bool in_use = false;
    bool ever_used = false;

    template <typename Visit>
    void for_each_piece(uint64_t bytes, Visit visit) const {
      for_each_run(runs, bytes, visit);
    }
  };

  explicit Views(Device& device) : device_(device) {}

  /// `memory` lists the same runs as `view` does, by the device's ids.
  Outcome<ViewId> bind(View view, uint64_t usage, std::span<const MemoryRun> memory);
  void destroy(ViewId id);
  void destroy_all();

  /// Returns null unless the view exists.
  const View* find(ViewId id) const {
    return id < views_.extent() && !views_[id].runs.empty() ? &views_[id] : nullptr;
  }
  /// Returns a view that has pages of the block, if there is one.
  std::optional<ViewId> over(BlockId block) const;

  /// These two return the view. A bind is steady if the view's first request is.
  const View& occupy(ViewId id, bool steady);
  const View& vacate(ViewId id);

  const BindFigures& figures() const { return figures_; }
  /// Says why the last view was refused. It is empty if none was.
  const std::string& last_refusal() const { return last_refusal_; }

 private:
  std::optional<Failure> refusal(const View& view) const;

  Device& device_;
  Slots<View> views_;
  std::vector<uint32_t> runs_by_block_;
  BindFigures figures_;
  std::string last_refusal_;
  uint64_t count_ = 0;
  uint64_t runs_ = 0;
  uint64_t address_space_ = 0;
};

}  // namespace vkpool
