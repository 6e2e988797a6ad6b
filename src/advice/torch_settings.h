#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/run.h"

namespace vkpool {

/// The settings that `compare` tries on top of a program's own. The mildest come first.
inline constexpr auto kTorchTrials =
    std::to_array<const char*>({"expandable_segments=true", "max_split_size_mb=512",
                                "max_split_size_mb=128", "roundup_power2_divisions=4"});

/// What a PyTorch user can do about a footprint without changing the program.
struct TorchAdvice {
  enum class Kind : uint8_t {
    set,
    /// The recorded part needs less with a setting, but the peak was reached before it.
    worth_trying,
    /// So much of what is reserved is live that nothing could help.
    no_room,
    none_helps,
    /// The model is too far from the snapshot to judge a setting.
    withheld,
  };

  Kind kind = Kind::none_helps;
  /// The best trial, on the first trace.
  TorchTrial best;
  /// These are summed over the traces.
  uint64_t live_bytes = 0;
  uint64_t current_bytes = 0;
  uint64_t best_bytes = 0;
  /// What the real allocator reserved, or 0 if a trace does not say.
  uint64_t recorded_bytes = 0;
  /// A trial that starts empty may need less than the program had reserved before its history.
  /// `best_bytes` does not count on that, and this does.
  uint64_t hoped_bytes = 0;
  /// True if the traces come from programs with different settings, which one line cannot keep.
  bool settings_differ = false;

  bool names_a_setting() const { return kind == Kind::set || kind == Kind::worth_trying; }
};

/// Returns std::nullopt unless every trace has trials.
std::optional<TorchAdvice> advise_on_torch(const std::vector<const TraceRun*>& traces);

}  // namespace vkpool
