#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/block_map.h"
#include "vkpool/policy.h"

namespace vkpool {

/// Why a request took new memory from the device. docs/profile.md has the rules.
enum class Cause : uint8_t {
  first_of_its_kind,
  all_in_use,
  larger_than_cached,
  no_hole,
  passed_over,
  separate,
  dropped,
  other_stream,
  rounding,
};
inline constexpr size_t kCauseCount = 9;

/// The spelling in JSON.
std::string_view to_string(Cause cause);

/// Follows a replay from outside the policy, and gives each miss one cause.
class MissJudge {
 public:
  explicit MissJudge(bool keyed) : keyed_(keyed) {}

  /// `room` is the free memory of the request's pool before the policy handled the request.
  Cause judge(const ResolvedSpec& resolved, uint32_t pool, const BlockMap::Room& room);

  void placed(const ResolvedSpec& resolved, const ReplayLog::Placed& placed);
  void returned(const ResolvedSpec& resolved, const ReplayLog::Placed& placed);
  void released(BlockId block);

 private:
  /// A kind is identified by its pool and its key.
  using KindId = std::pair<uint32_t, uint32_t>;

  struct Kind {
    uint64_t live = 0;
    /// The number of blocks that have held this kind and are still reserved.
    uint64_t hosts = 0;
    /// The released blocks that held this kind, as indices into `lost_block_blamed_`.
    std::vector<uint32_t> lost_blocks;
  };

  /// A released block explains one miss, of any kind that it held.
  bool blame_lost_block(Kind& kind);

  bool keyed_;
  absl::flat_hash_map<KindId, Kind> kinds_;
  std::vector<absl::flat_hash_set<KindId>> kinds_by_block_;
  std::vector<bool> lost_block_blamed_;
};

}  // namespace vkpool
