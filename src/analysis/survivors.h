#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/growth.h"
#include "analysis/leaks.h"
#include "analysis/tally.h"
#include "analysis/trace_index.h"

namespace vkpool {

/// Why a request is still live at the end. docs/profile.md has the rules.
enum class Fate : uint8_t { leak, piled_up, unreturned, undecided, growing, in_flight, weights };
inline constexpr size_t kFateCount = 7;

std::string_view to_string(Fate fate);

struct Survivor {
  uint32_t request = 0;
  uint32_t phase = 0;
  Fate fate = Fate::undecided;
};

struct FateSummary : Amount {
  Ranking by_tag;
};

/// What is live after the last event.
struct Survivors {
  Amount total;
  /// Sorted by `Fate`, then largest first.
  std::vector<Survivor> requests;
  std::array<FateSummary, kFateCount> fates;

  const FateSummary& operator[](Fate fate) const { return fates[static_cast<size_t>(fate)]; }
};

Survivors judge_survivors(const TraceIndex& index, uint64_t warmup, const Leaks& leaks,
                          const std::vector<Growth>& growing);

}  // namespace vkpool
