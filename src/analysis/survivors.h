#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/growth.h"
#include "analysis/tally.h"
#include "analysis/trace_index.h"

namespace vkpool {

/// Why a request is still live at the end. docs/profile.md has the rules.
enum class Fate : uint8_t { leak, unreturned, undecided, growing, in_flight, weights };
inline constexpr size_t kFateCount = 6;

std::string_view to_string(Fate fate);

struct Survivor {
  uint32_t request = 0;
  uint32_t phase = 0;
  Fate fate = Fate::undecided;
};

struct FateSummary : Amount {
  Ranking by_tag;
  /// The phases in which at least one was made.
  uint64_t phases = 0;
};

/// What is live after the last event.
struct Survivors {
  Amount total;
  /// In the order of `Fate`, then largest first.
  std::vector<Survivor> requests;
  std::array<FateSummary, kFateCount> fates;
  /// The undecided ones were made all along a trace that returns most of what it asks for.
  bool spread_like_a_leak = false;

  const FateSummary& operator[](Fate fate) const { return fates[static_cast<size_t>(fate)]; }
  /// Nothing if the trace has too few phases to tell.
  std::optional<bool> leaks() const {
    if ((*this)[Fate::undecided].count > 0) return std::nullopt;
    return (*this)[Fate::leak].count > 0;
  }
};

Survivors judge_survivors(const TraceIndex& index, uint64_t warmup,
                          const std::vector<Growth>& growing);

}  // namespace vkpool
