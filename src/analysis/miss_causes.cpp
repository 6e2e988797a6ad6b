#include "analysis/miss_causes.h"

#include <array>

#include "core/slots.h"

namespace vkpool {

std::string_view to_string(Cause cause) {
  constexpr std::array<std::string_view, kCauseCount> kNames{
      "first_of_its_kind", "all_in_use", "larger_than_cached", "no_hole", "passed_over",
      "separate",          "dropped",    "other_stream",       "rounding"};
  return kNames[static_cast<size_t>(cause)];
}

Cause MissJudge::judge(const ResolvedSpec& resolved, uint32_t pool, const BlockMap::Room& room) {
  const Request& request = resolved.request;
  if (request.separate || resolved.dedicated) return Cause::separate;
  const auto known = kinds_.find({pool, request.key});
  const bool seen = known != kinds_.end();
  if (seen && blame_lost_block(known->second)) return Cause::dropped;
  if (keyed_) {
    if (!seen) return Cause::first_of_its_kind;
    return known->second.hosts > known->second.live ? Cause::passed_over : Cause::all_in_use;
  }
  if (room.fits(request)) return Cause::passed_over;
  // Idle blocks alone are not fragmentation, because no live request pins them.
  if (room.stranded_bytes >= request.size) return Cause::no_hole;
  if (seen && known->second.live > 0) return Cause::all_in_use;
  if (room.idle_bytes > 0) return Cause::larger_than_cached;
  return seen ? Cause::all_in_use : Cause::first_of_its_kind;
}

void MissJudge::placed(const ResolvedSpec& resolved, const ReplayLog::Placed& placed) {
  const KindId id{placed.pool, resolved.request.key};
  Kind& kind = kinds_[id];
  ++kind.live;
  if (grow_to(kinds_by_block_, placed.block).insert(id).second) ++kind.hosts;
}

void MissJudge::returned(const ResolvedSpec& resolved, const ReplayLog::Placed& placed) {
  --kinds_[{placed.pool, resolved.request.key}].live;
}

void MissJudge::released(BlockId block) {
  auto& hosted = grow_to(kinds_by_block_, block);
  for (const KindId& id : hosted) {
    Kind& kind = kinds_[id];
    --kind.hosts;
    kind.lost_blocks.push_back(static_cast<uint32_t>(lost_block_blamed_.size()));
  }
  lost_block_blamed_.push_back(false);
  hosted.clear();
}

bool MissJudge::blame_lost_block(Kind& kind) {
  while (!kind.lost_blocks.empty()) {
    const uint32_t lost = kind.lost_blocks.back();
    kind.lost_blocks.pop_back();
    if (!lost_block_blamed_[lost]) {
      lost_block_blamed_[lost] = true;
      return true;
    }
  }
  return false;
}

}  // namespace vkpool
