#include "what_if/apply.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "core/units.h"
#include "what_if/edits.h"

namespace vkpool {
namespace {

bool needs_uses(ChangeKind kind) {
  return kind == ChangeKind::make_at_first_use || kind == ChangeKind::free_at_last_use ||
         kind == ChangeKind::offload;
}

void require_uses(const Draft& draft, const Selection& selection, Effect& effect) {
  if (draft.usage().empty()) {
    fail(
        "it needs to know when requests are used, and the trace has no `use` events. {} "
        "docs/what-if.md shows how",
        draft.trace().runtime() == Runtime::pytorch
            ? "Record the program with vkpool.torch.Recorder, which writes them."
            : "Write them with vkpool_record_use() from <vkpool/record.h> or with Pool::use(); "
              "`vkpool record` cannot see them.");
  }
  const auto unused = static_cast<uint64_t>(std::ranges::count_if(
      selection.requests, [&](uint32_t request) { return !draft.usage().is_used(request); }));
  if (unused == selection.requests.size()) {
    fail("the trace has no `use` of {}; record their uses, or try --drop if they have none",
         format_counted(unused, "such request"));
  }
  if (unused > 0) {
    effect.notes.push_back(
        {"never_used", fmt::format("It leaves alone {} that the trace never shows in use.",
                                   format_counted(unused, "request"))});
  }
}

/// An offload is only added to `offloads`.
void apply_change(Draft& draft, Effect& effect, std::vector<Offload>& offloads) {
  const Change& change = effect.change;
  if (change.kind == ChangeKind::repack) return repack(draft, effect);

  std::vector<Selection> selections;
  std::vector<bool> is_counted(draft.index().request_count());
  for (const std::string& tag : change.subjects) {
    for (const uint32_t request :
         selections.emplace_back(select_requests(draft.index(), tag)).requests) {
      if (!is_counted[request]) effect.matched.add(draft.index().bytes(request));
      is_counted[request] = true;
    }
  }
  const Selection& selection = selections.front();
  if (needs_uses(change.kind)) require_uses(draft, selection, effect);
  switch (change.kind) {
    case ChangeKind::drop: return drop_requests(draft, selection, effect);
    case ChangeKind::scale: return scale_requests(draft, selection, effect);
    case ChangeKind::make_at_first_use: return make_at_first_use(draft, selection, effect);
    case ChangeKind::free_at_last_use: return free_at_last_use(draft, selection, effect);
    case ChangeKind::delay: return delay_returns(draft, selection, effect);
    case ChangeKind::in_place: return update_in_place(draft, selection, effect);
    case ChangeKind::preallocate: return preallocate(draft, selection, effect);
    case ChangeKind::alias: return alias_requests(draft, selections, effect);
    case ChangeKind::offload: return offloads.push_back({selection, &effect});
    case ChangeKind::repack: break;
  }
}

}  // namespace

std::vector<Effect> apply_changes(Draft& draft, std::vector<Change> changes) {
  std::ranges::stable_sort(changes, {}, &Change::kind);
  std::vector<Effect> effects;
  effects.reserve(changes.size());
  const auto offload_count = std::ranges::count(changes, ChangeKind::offload, &Change::kind);
  std::vector<Offload> offloads;
  for (Change& change : changes) {
    Effect& effect = effects.emplace_back(Effect{std::move(change)});
    try {
      apply_change(draft, effect, offloads);
      if (effect.change.kind == ChangeKind::offload && std::ssize(offloads) == offload_count)
        offload_requests(draft, offloads);
    } catch (const InputError& error) {
      fail("{}: {}: {}", printable(draft.trace().path), printable(effect.change.words()),
           error.what());
    }
  }
  return effects;
}

}  // namespace vkpool
