#pragma once

#include <optional>
#include <string>

#include "engine/replay_log.h"

namespace vkpool {

/// The first point at which two runs differ.
struct Divergence {
  struct Side {
    /// This is std::nullopt if the run has ended by then.
    std::optional<uint32_t> event;
    /// Holds text such as "takes 4.0 MB from heap 0".
    std::string action;
  };

  /// The request that both were serving, if they replay one trace.
  std::string request;
  Side before;
  Side after;
};

/// Where two traces first ask for something different. Ids, labels and marks do not count.
std::optional<Divergence> first_different_request(const Trace& before, const Trace& after);

/// Where two policies on one trace first take or give back different memory, or one fails. With
/// `placements`, a different block or offset counts too.
std::optional<Divergence> first_different_action(const Trace& trace, const ReplayLog& before,
                                                 const ReplayLog& after, bool placements);

}  // namespace vkpool
