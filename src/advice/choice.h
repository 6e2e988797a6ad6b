#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/result.h"

// The rule behind every recommendation. Policies that churn are set aside, and so are those that
// fall clearly behind when growing sizes are carried on. The program's own allocator stays unless
// one of the rest clearly beats it. Otherwise the smallest wins, and among those about as small
// each device call, which is an allocation or a sparse bind, counts as 256 KB more.

namespace vkpool {

/// What a user pays, in bytes and in device calls, summed over one or more traces.
struct Cost {
  uint64_t traces = 0;
  /// These two are numbers of traces.
  uint64_t unfinished = 0;
  uint64_t churning = 0;
  uint64_t requests = 0;
  uint64_t allocations = 0;
  uint64_t binds = 0;
  double allocated_bytes = 0;
  double total_footprint = 0;
  double log_footprint = 0;

  Cost& operator+=(const Cost& other);
  uint64_t device_calls() const { return allocations + binds; }
  double bind_rate() const { return fraction(binds, requests); }
  /// Returns the geometric mean of the footprints.
  double footprint() const;
};

Cost cost_of(const Result& result);

/// Returns true if `one` saves at least 4 MB, in the mean or in total.
bool is_notably_smaller(const Cost& one, const Cost& other);
/// Returns true if it is also at least a tenth smaller.
bool is_clearly_smaller(const Cost& one, const Cost& other);

/// Returns the footprint of `result`, adjusted to count the same memory as `recorded` does.
uint64_t comparable_footprint(const Result& result, const Result& recorded);

struct Candidate {
  Cost cost;
  /// The cost in each trace's longer run, or in its plain replay if it has no longer run.
  Cost longer;
  /// The cost with a footprint that can be compared with that of the program's own allocator.
  Cost comparable;
  /// Among candidates of about the same footprint, only those with the lowest handicap compete.
  uint32_t handicap = 0;
  /// In a tie, the candidate with the fewest changes wins.
  uint64_t changes = 0;

  Candidate& operator+=(const Candidate& other);
};

/// `recorded` is null if the trace does not hold the program's own allocator.
Candidate candidate_of(const Result& result, const Result* recorded);

struct Choice {
  /// The values are in the order in which the rule sets candidates aside.
  enum class Mark : uint8_t { unfinished, churns, falls_behind, eligible };
  enum class Yours : uint8_t {
    absent,
    kept,
    unfinished,
    churns,
    beaten,
    /// Candidates look much smaller, but only by memory that the replays do not count.
    in_doubt,
  };

  /// Indexed by candidate.
  std::vector<Mark> marks;
  /// The best candidate, even if the advice is to keep the program's own allocator.
  std::optional<size_t> best;
  std::optional<size_t> runner_up;
  Yours yours = Yours::absent;
};

Choice choose(const std::vector<Candidate>& candidates, const std::optional<Cost>& yours);

}  // namespace vkpool
