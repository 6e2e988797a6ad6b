#include "analysis/levels.h"

#include <algorithm>

#include "analysis/tally.h"

namespace vkpool {

absl::flat_hash_map<uint32_t, Level> measure_levels(const TraceIndex& index, uint32_t first,
                                                    uint32_t last) {
  struct Running {
    Amount live;
    uint32_t since = 0;
    uint64_t record = 0;
    uint32_t record_phase = 0;
    uint32_t longest_wait = 0;
    Level level;
  };
  const uint32_t third = (last - first + 1) / 3;
  const std::array starts{first, first + third, last + 1 - third, last + 1};
  // What is live now was live at the end of each phase from `since` up to this one.
  const auto catch_up = [&](Running& tag, uint32_t phase) {
    for (size_t part = 0; part < 3; ++part) {
      if (std::max(tag.since, starts[part]) >= std::min(phase, starts[part + 1])) continue;
      if (part == 2 && tag.live.count > tag.level.highest[2])
        tag.level.highest_bytes = tag.live.bytes;
      tag.level.lowest[part] = std::min(tag.level.lowest[part], tag.live.count);
      tag.level.highest[part] = std::max(tag.level.highest[part], tag.live.count);
    }
    if (tag.live.count > tag.record && tag.since <= last) {
      if (tag.record > 0)
        tag.longest_wait = std::max(tag.longest_wait, tag.since - tag.record_phase);
      tag.record = tag.live.count;
      tag.record_phase = tag.since;
    }
    tag.since = phase;
  };

  absl::flat_hash_map<uint32_t, Running> tags;
  uint32_t phase = 0;
  for (const Event& event : index.trace().events) {
    if (event.op == Op::mark) phase = event.subject;
    if (event.op != Op::alloc && event.op != Op::give_back) continue;
    Running& tag = tags[index.tag(event.subject)];
    if (tag.since != phase) catch_up(tag, phase);
    const uint64_t bytes = index.bytes(event.subject);
    tag.live += event.op == Op::alloc ? Amount{1, bytes} : Amount{0 - uint64_t{1}, 0 - bytes};
  }
  absl::flat_hash_map<uint32_t, Level> levels;
  for (auto& [key, tag] : tags) {
    catch_up(tag, last + 1);
    tag.level.stopped = last - tag.record_phase > std::max({8U, third / 2, 3 * tag.longest_wait});
    levels[key] = tag.level;
  }
  return levels;
}

}  // namespace vkpool
