#include "analysis/levels.h"

#include <algorithm>

#include "analysis/tally.h"

namespace vkpool {
namespace {

/// The first phase of each third, and one past the last.
using Thirds = std::array<uint32_t, 4>;

struct RunningLevel {
  /// What is live now was live at the end of each phase from `since` up to `phase`.
  void catch_up(const Thirds& thirds, uint32_t phase) {
    for (size_t part = 0; part < 3; ++part) {
      if (std::max(since, thirds[part]) >= std::min(phase, thirds[part + 1])) continue;
      if (part == 2 && live.count > level.highest[2]) level.highest_bytes = live.bytes;
      level.lowest[part] = std::min(level.lowest[part], live.count);
      level.highest[part] = std::max(level.highest[part], live.count);
    }
    if (live.count > record && since < thirds.back()) {
      if (record > 0) longest_wait = std::max(longest_wait, since - record_phase);
      record = live.count;
      record_phase = since;
    }
    since = phase;
  }

  Amount live;
  uint32_t since = 0;
  uint64_t record = 0;
  uint32_t record_phase = 0;
  uint32_t longest_wait = 0;
  Level level;
};

}  // namespace

absl::flat_hash_map<uint32_t, Level> measure_levels(const TraceIndex& index, uint32_t first,
                                                    uint32_t last) {
  const uint32_t third = (last - first + 1) / 3;
  const Thirds thirds{first, first + third, last + 1 - third, last + 1};
  absl::flat_hash_map<uint32_t, RunningLevel> tags;
  uint32_t phase = 0;
  for (const Event& event : index.trace().events) {
    if (event.op == Op::mark) phase = event.subject;
    if (event.op != Op::alloc && event.op != Op::give_back) continue;
    RunningLevel& tag = tags[index.tag(event.subject)];
    if (tag.since != phase) tag.catch_up(thirds, phase);
    const uint64_t bytes = index.bytes(event.subject);
    tag.live += event.op == Op::alloc ? Amount{1, bytes} : Amount{0 - uint64_t{1}, 0 - bytes};
  }
  absl::flat_hash_map<uint32_t, Level> levels;
  for (auto& [key, tag] : tags) {
    tag.catch_up(thirds, last + 1);
    tag.level.stopped = last - tag.record_phase > std::max({8U, third / 2, 3 * tag.longest_wait});
    levels[key] = tag.level;
  }
  return levels;
}

}  // namespace vkpool
