#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/result.h"

// The rule behind every recommendation. Policies that churn are set aside, and so are those that
// fall clearly behind when growing sizes are carried on. The program's own allocator stays unless
// one of the rest clearly beats it. Otherwise the smallest wins, and among those about as small
// each allocation counts as 256 KB more.

namespace vkpool {

/// What a user pays, in bytes and in device calls, summed over one or more traces.
struct Cost {
  uint64_t traces = 0;
  /// Both count traces.
  uint64_t unfinished = 0;
  uint64_t churning = 0;
  uint64_t requests = 0;
  uint64_t allocations = 0;
  double allocated_bytes = 0;
  double total_footprint = 0;
  double log_footprint = 0;

  Cost& operator+=(const Cost& other);
  /// The geometric mean.
  double footprint() const;
};

Cost cost_of(const Result& result);

/// By a tenth and by 4 MB.
bool is_clearly_smaller(const Cost& one, const Cost& other);

/// The footprint of `result` once it counts the same memory as `recorded` does.
uint64_t comparable_footprint(const Result& result, const Result& recorded);

struct Candidate {
  Cost cost;
  /// In the longer run of each trace that has one, and as recorded on the others.
  Cost longer;
  /// With the footprint that may be set against the program's own allocator.
  Cost comparable;
  /// Among those about as small, only the ones with the least compete.
  uint32_t handicap = 0;
  /// Of equals, the one with the fewest wins.
  uint64_t changes = 0;

  Candidate& operator+=(const Candidate& other);
};

/// `recorded` is null if the trace does not hold the program's own allocator.
Candidate candidate_of(const Result& result, const Result* recorded);

struct Choice {
  /// In the order in which the rule sets candidates aside.
  enum class Mark : uint8_t { unfinished, churns, falls_behind, eligible };
  enum class Yours : uint8_t {
    absent,
    kept,
    unfinished,
    churns,
    beaten,
    /// Others look much smaller, but only by memory that the replays do not count.
    in_doubt,
  };

  /// By candidate.
  std::vector<Mark> marks;
  /// The best of the candidates, whatever becomes of the program's own allocator.
  std::optional<size_t> best;
  std::optional<size_t> runner_up;
  Yours yours = Yours::absent;
};

Choice choose(const std::vector<Candidate>& candidates, const std::optional<Cost>& yours);

}  // namespace vkpool
