#pragma once

#include <cstdint>
#include <string>

namespace vkpool {

/// The value of `unexplained_bytes` when the amount is unknown.
inline constexpr uint64_t kUnknownBytes = UINT64_MAX;

/// A note on what a trace or a run cannot show. Reports print it beside every conclusion.
struct Caveat {
  /// One of `caveat_kind`, or a word that another program wrote into the trace.
  std::string kind;
  std::string text;
  /// Bytes that the program's own allocator held for reasons that no replay sees.
  uint64_t unexplained_bytes = 0;
  std::string trace;

  bool operator==(const Caveat&) const = default;
};

/// docs/figures.md defines each.
namespace caveat_kind {
inline constexpr const char* kNoHistory = "no_history";
inline constexpr const char* kOlderMemory = "older_memory";
inline constexpr const char* kUncounted = "uncounted";
inline constexpr const char* kLowerBound = "lower_bound";
inline constexpr const char* kInconsistent = "inconsistent";
inline constexpr const char* kFailedRequest = "failed_request";
inline constexpr const char* kGrowing = "growing";
inline constexpr const char* kMemoryGuessed = "memory_guessed";
inline constexpr const char* kSpill = "spill";
inline constexpr const char* kCutShort = "cut_short";
inline constexpr const char* kPrivatePools = "private_pools";
inline constexpr const char* kSharedHeap = "shared_heap";
inline constexpr const char* kSwapchain = "swapchain";
inline constexpr const char* kLazyMemory = "lazy_memory";
inline constexpr const char* kStandIn = "stand_in";
inline constexpr const char* kDeviceAssumed = "device_assumed";
inline constexpr const char* kUnseenExit = "unseen_exit";
inline constexpr const char* kModelDiffers = "model_differs";
inline constexpr const char* kChangedProgram = "changed_program";
inline constexpr const char* kUnseenUses = "unseen_uses";
inline constexpr const char* kWhatIf = "what_if";
inline constexpr const char* kGraphOnly = "graph_only";
inline constexpr const char* kOutlivesPhase = "outlives_phase";
inline constexpr const char* kStoppedEarly = "stopped_early";
inline constexpr const char* kOldShard = "old_shard";
}  // namespace caveat_kind

}  // namespace vkpool
