#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/miss_causes.h"
#include "analysis/policy_probe.h"
#include "analysis/tally.h"
#include "analysis/trace_index.h"
#include "core/result.h"

namespace vkpool {

/// A block that has free bytes and cannot be given back, because something in it is live.
struct PinnedBlock {
  uint64_t size = 0;
  uint64_t free_bytes = 0;
  uint64_t largest_hole = 0;
  uint32_t acquired_event = 0;
  uint64_t live_requests = 0;
  /// The oldest few of the block's live requests.
  std::vector<uint32_t> pins;
};

/// Stranded bytes that the policy itself adds to the requests before them.
struct Rounding {
  uint64_t bytes = 0;
  /// The request that gets the most rounding, and the bytes of that rounding.
  uint32_t example = 0;
  uint64_t example_bytes = 0;
};

/// A policy's memory at one moment.
struct Snapshot {
  uint32_t event = 0;
  uint64_t reserved_bytes = 0;
  uint64_t blocks = 0;
  Breakdown split;
  uint64_t largest_hole = 0;
  /// The stranded bytes that lie in gaps left to align the next request.
  uint64_t alignment_bytes = 0;
  Rounding rounding;
  /// Idle blocks, by the request that used them last.
  Ranking idle_by_shape;
  Ranking idle_by_tag;
  /// Stranded bytes, by the oldest request in their block.
  Ranking stranded_by_tag;
  /// Sorted by free bytes, largest first.
  std::vector<PinnedBlock> pinned;

  uint64_t free_bytes() const { return split.stranded_bytes + split.idle_bytes; }
};

/// Misses, with the bytes that they took from the device.
struct MissShare : Share {
  std::array<uint64_t, kCauseCount> bytes_by_cause{};

  /// The cause with the most bytes.
  Cause main_cause() const;
};

struct DeviceAllocation {
  uint64_t size = 0;
  uint32_t event = 0;
  uint32_t released_event = kNone;
  /// This is `kNone` if no served request caused the allocation; `cause` is then meaningless.
  uint32_t request = kNone;
  Cause cause = Cause::first_of_its_kind;
  /// What the device required for that request.
  uint64_t required = 0;
};

struct ShapeUse {
  uint64_t requests = 0;
  uint64_t hits = 0;
  uint32_t first_phase = 0;
  /// True if the shape had a hit after the phase that first asked for it. In the last phase with
  /// requests, and in a phase that has most of the requests, any hit counts.
  bool hit_again = false;
};

struct PhaseCost {
  uint64_t misses = 0;
  uint64_t peak_reserved_bytes = 0;
  uint64_t end_reserved_bytes = 0;
};

/// Why one policy cost what it did.
struct PolicyProfile {
  Result result;
  bool keyed = false;
  /// This is std::nullopt if no memory was reserved.
  std::optional<Snapshot> peak;
  /// The snapshot at the event that the user chose, if the policy got that far.
  std::optional<Snapshot> chosen;
  /// The end of the phase with the most stranded bytes, once most live memory has gone. It is set
  /// only if most reserved bytes are then stranded.
  std::optional<Snapshot> unloaded;
  /// The snapshot after the last event, or at the failure.
  Snapshot end;
  /// The request that could not be served, and what the device required of it.
  std::optional<uint32_t> failed_request;
  uint64_t failed_request_size = 0;
  bool failed_request_had_hole = false;

  std::array<Amount, kCauseCount> misses{};
  /// The misses in the phase that first asks for their shape.
  uint64_t new_shape_misses = 0;
  std::vector<MissShare> misses_by_tag;
  std::vector<MissShare> misses_by_shape;
  /// Largest first.
  std::vector<DeviceAllocation> allocations;
  /// Indexed by shape.
  std::vector<ShapeUse> shapes;
  /// The phases that the policy reached.
  std::vector<PhaseCost> phases;

  /// The shapes that were never hit again, and the bytes idle under them at the peak.
  Amount never_hit_again() const;
};

PolicyProfile profile_policy(const TraceIndex& index, const ReplayLog& log, Result result,
                             PolicyProbe probe, std::optional<uint32_t> at = std::nullopt);

}  // namespace vkpool
