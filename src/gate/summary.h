#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/trace_index.h"
#include "engine/replay_log.h"

namespace vkpool {

/// What one tag or shape accounts for in a run.
struct Contribution {
  uint64_t requests = 0;
  uint64_t requested = 0;
  /// Distinct shapes; only for a tag.
  uint64_t shapes = 0;
  uint64_t misses = 0;
  /// The most of its bytes that are live at once.
  uint64_t most_live = 0;
  /// The bytes of the blocks that its requests took from the device and that are held at the peak.
  uint64_t reserved_at_peak = 0;
  uint64_t live_at_end = 0;
  uint64_t leaked = 0;
  uint64_t binds = 0;

  bool operator==(const Contribution&) const = default;
};

struct ContributionField {
  const char* name;
  uint64_t Contribution::*member;
};

inline constexpr auto kContributionFields = std::to_array<ContributionField>({
    {"requests", &Contribution::requests},
    {"requested", &Contribution::requested},
    {"shapes", &Contribution::shapes},
    {"misses", &Contribution::misses},
    {"most_live", &Contribution::most_live},
    {"reserved_at_peak", &Contribution::reserved_at_peak},
    {"live_at_end", &Contribution::live_at_end},
    {"leaked", &Contribution::leaked},
    {"binds", &Contribution::binds},
});

/// Holds contributions keyed by printable name.
struct Contributions {
  std::map<std::string, Contribution> named;
  /// An upper bound for every name that is left out. It is all zero if no name is left out.
  Contribution ceiling;

  /// Keeps the `count` largest by each field.
  Contributions largest(size_t count) const;
};

/// What a trace does not count.
struct BlindSpots {
  std::set<std::string> caveat_kinds;
  /// The number of uncounted resources that have memory of their own.
  uint64_t uncounted_resources = 0;
};

/// Holds enough about a run to say later which tags and shapes changed.
struct Summary {
  /// Equal for traces that ask for the same things in the same order.
  std::string fingerprint;
  /// The bytes that a profile calls a leak, or std::nullopt if the trace cannot tell.
  std::optional<uint64_t> leaked_bytes;
  Contributions tags;
  Contributions shapes;
  /// This is std::nullopt in a baseline that was written before caveats existed.
  std::optional<BlindSpots> blind_spots;
  /// Equal for traces that ask for the same things in any order. Empty if it is not known.
  std::string contents;
};

/// Does the work that depends on the trace alone, once for all policies.
class Summariser {
 public:
  Summariser(const Trace& trace, uint64_t warmup);

  Summary summarise(const ReplayLog& log, uint64_t peak_reserved_bytes) const;

  const TraceIndex& index() const { return index_; }
  uint64_t warmup() const { return warmup_; }
  /// Returns the leaked requests in the order in which they were made.
  const std::vector<uint32_t>& leaked_requests() const { return leaked_; }

 private:
  TraceIndex index_;
  uint64_t warmup_;
  std::string fingerprint_;
  std::string contents_;
  std::vector<uint32_t> leaked_;
  bool can_tell_leaks_ = true;
  std::vector<Contribution> by_tag_;
  std::vector<Contribution> by_shape_;
};

}  // namespace vkpool
