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
  /// The phases in which at least one was made.
  uint64_t phases = 0;
  uint32_t first_phase = 0;
  uint32_t last_phase = 0;
};

/// What is live after the last event.
struct Survivors {
  Amount total;
  /// In the order of `Fate`, then largest first.
  std::vector<Survivor> requests;
  std::array<FateSummary, kFateCount> fates;
  /// The undecided ones were made all along one long phase that returns most of what it asks for.
  bool spread_like_a_leak = false;
  /// Tags whose requests pile up from phase to phase and are returned only at the end.
  Ranking hoarded;
  /// Tags with requests from several phases that only the teardown returns. A leak would look so.
  Ranking kept_until_exit;

  const FateSummary& operator[](Fate fate) const { return fates[static_cast<size_t>(fate)]; }
  /// Nothing if the trace cannot tell.
  std::optional<bool> leaks() const {
    if ((*this)[Fate::leak].count > 0) return true;
    if ((*this)[Fate::undecided].count > 0 || (*this)[Fate::piled_up].count > 0 || !hoarded.empty())
      return std::nullopt;
    return false;
  }
};

Survivors judge_survivors(const TraceIndex& index, uint64_t warmup,
                          const std::vector<Growth>& growing);

}  // namespace vkpool
