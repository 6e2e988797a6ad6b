#include <algorithm>

#include "core/units.h"
#include "trace/phase.h"
#include "what_if/edits.h"

namespace vkpool {

void repack(Draft& draft, Effect& effect) {
  effect.phase = find_phase(draft.trace(), effect.change.value, "--repack");
  const Place place = just_after(draft.trace().phases[effect.phase].first_event);
  std::vector<uint32_t> moving;
  for (uint32_t life = 0; life < draft.life_count(); ++life) {
    if (!draft[life].exists() || draft[life].born >= place || draft[life].ended <= place) continue;
    effect.matched.add(draft.bytes(life));
    // A request with a block of its own strands nothing.
    if (!draft.spec_of(life).separate) moving.push_back(life);
  }
  std::ranges::stable_sort(moving, std::greater(),
                           [&](uint32_t life) { return draft.bytes(life); });
  uint64_t moved = 0;
  for (const uint32_t life : moving) moved += draft.bytes(draft.split(life, place, place));
  draft.clears.push_back(place);
  effect.changed = moving.size();
  effect.moved_bytes = moved;
  effect.notes.push_back(
      {"ideal_repack",
       "The replay returns everything, empties the cache and asks again, largest "
       "first. Those requests count in the reuse rate. A real defragmenter moves "
       "fewer bytes, but needs room for the copies while it works."});
}

}  // namespace vkpool
