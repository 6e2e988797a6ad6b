#include "core/units.h"
#include "what_if/edits.h"

namespace vkpool {

void make_at_first_use(Draft& draft, const Selection& selection, Effect& effect) {
  const TraceIndex& index = draft.index();
  for (const uint32_t request : selection.requests) {
    const Operation* first = draft.usage().first(request);
    // An operation's outputs are made just before their use, so they have nowhere to go.
    if (!draft[request].exists() || first == nullptr ||
        index.born(request) + 1 >= first->first_event)
      continue;
    draft[request].born = just_before(first->first_event);
    ++effect.changed;
  }
}

void free_at_last_use(Draft& draft, const Selection& selection, Effect& effect) {
  uint64_t survivors = 0;
  for (const uint32_t request : selection.requests) {
    Life& life = draft[request];
    const Operation* last = draft.usage().last(request);
    if (!life.exists() || last == nullptr || life.ended <= just_after(last->last_event) + 1)
      continue;
    survivors += life.ended == kNever ? 1 : 0;
    life.ended = just_after(last->last_event);
    ++effect.changed;
  }
  if (survivors > 0) {
    effect.notes.push_back(
        {"live_at_the_end",
         fmt::format("It also returns {} that the program still held when the trace ended, and "
                     "that a longer run might use again.",
                     format_counted(survivors, "request"))});
  }
}

}  // namespace vkpool
