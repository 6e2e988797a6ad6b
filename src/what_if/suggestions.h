#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/trace_profile.h"
#include "core/result.h"
#include "what_if/suggestion.h"

namespace vkpool {

/// The policy whose footprint a suggestion also reports.
struct Judge {
  std::function<Result(const Trace&)> replay;
  /// Its result on the unchanged trace, if that is known already.
  std::optional<Result> before;
  /// If false, it replays only the changes that may lower a footprint and not the live peak.
  bool replays_all = false;
};

struct Suggestions {
  /// The largest saving comes first in both. Each saving is that of its change alone.
  std::vector<Suggestion> supported;
  std::vector<Suggestion> unsupported;
  /// The live peak after all the supported changes, if there are several and that saves more.
  std::optional<uint64_t> peak_after_all;
};

/// Replays each candidate, and keeps those that save enough.
Suggestions suggest_changes(const TraceIndex& index, const TraceProfile& profile,
                            std::optional<Judge> judge);

}  // namespace vkpool
