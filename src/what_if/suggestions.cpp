#include "what_if/suggestions.h"

#include <algorithm>

#include "core/error.h"
#include "what_if/apply.h"
#include "what_if/candidates.h"
#include "what_if/changed_trace.h"

namespace vkpool {
namespace {

constexpr size_t kMostSupported = 5;
constexpr size_t kMostUnsupported = 3;

class Trier {
 public:
  Trier(const Draft& recorded, std::optional<Judge> judge)
      : recorded_(recorded), judge_(std::move(judge)) {}

  /// Returns false if the change does nothing, or is one that the program cannot make.
  bool try_live_peak(Suggestion& suggestion) {
    const TraceIndex& index = recorded_.index();
    Draft draft = recorded_;
    try {
      suggestion.effect = std::move(apply_changes(draft, {suggestion.change}).front());
    } catch (const InputError&) {
      // A tag may be such that no TAG can name it.
      return false;
    }
    const Effect& effect = suggestion.effect;
    if (effect.changed == 0 || effect.has_note(kConflictNote)) return false;
    if (effect.has_note(kReadsOldCopyNote)) {
      // PyTorch's operators are known, and only those that work element by element could.
      if (index.trace().runtime() == Runtime::pytorch) return false;
      suggestion.is_supported = false;
    }
    // A few rises in a row may be the layers of a network that widens.
    if (constexpr uint64_t kLeastSizes = 8;
        suggestion.waste == Waste::growing_cache && effect.changed < kLeastSizes * effect.buffers)
      return false;
    // Without uses, only repetition tells a copy from another request of its size.
    if (suggestion.waste == Waste::old_and_new && !suggestion.is_supported &&
        effect.changed < kLeastRepetitions)
      return false;
    suggestion.peak_before = index.peak_bytes();
    suggestion.peak_after = draft.peak_bytes();
    const uint64_t left = draft.live_bytes_at(at_event(index.peak_event().value()));
    suggestion.freed_at_peak = index.peak_bytes() - std::min(index.peak_bytes(), left);
    if (suggestion.waste == Waste::growing_cache) replay(suggestion, draft);
    return true;
  }

  void try_policy(Suggestion& suggestion) {
    if (!judge_ || !judge_->replays_all || suggestion.with_policy) return;
    Draft draft = recorded_;
    apply_changes(draft, {suggestion.change});
    replay(suggestion, draft);
  }

 private:
  void replay(Suggestion& suggestion, const Draft& draft) {
    if (!judge_) return;
    if (!judge_->before) {
      judge_->before = recorded_.trace().torch ? judge_->replay(changed_trace(recorded_, {}))
                                               : judge_->replay(recorded_.trace());
    }
    const Result& before = *judge_->before;
    if (before.failure) return;
    const Result after = judge_->replay(changed_trace(draft, {}));
    if (after.failure) return;
    suggestion.with_policy = {before.policy, before.figures.peak_reserved_bytes,
                              after.figures.peak_reserved_bytes, before.figures.allocations,
                              after.figures.allocations};
  }

  const Draft& recorded_;
  std::optional<Judge> judge_;
};

/// Two kinds of waste may describe one family, and then one edit settles both.
void keep_best(std::vector<Suggestion>& tried, size_t most) {
  std::ranges::stable_sort(tried, std::greater(), &Suggestion::saving);
  std::vector<Suggestion> kept;
  for (Suggestion& suggestion : tried) {
    const bool is_new = std::ranges::none_of(kept, [&](const Suggestion& better) {
      return better.family.selector() == suggestion.family.selector();
    });
    if (is_new && kept.size() < most) kept.push_back(std::move(suggestion));
  }
  tried = std::move(kept);
}

}  // namespace

Suggestions suggest_changes(const TraceIndex& index, const TraceProfile& profile,
                            std::optional<Judge> judge) {
  Suggestions found;
  if (!profile.peak || index.trace().event_count > kMostEventsToChange) return found;
  const Usage usage(index.trace());
  std::vector<Suggestion> candidates = find_candidates(index, usage, profile);
  if (candidates.empty()) return found;

  const Draft recorded(index, usage);
  Trier trier(recorded, std::move(judge));
  for (Suggestion& candidate : candidates) {
    if (trier.try_live_peak(candidate) && is_worth_saying(candidate.saving(), candidate.whole()))
      (candidate.is_supported ? found.supported : found.unsupported)
          .push_back(std::move(candidate));
  }
  keep_best(found.supported, kMostSupported);
  keep_best(found.unsupported, kMostUnsupported);
  if (!found.supported.empty()) trier.try_policy(found.supported.front());
  if (found.supported.size() < 2) return found;

  Draft draft = recorded;
  std::vector<Change> changes;
  for (const Suggestion& suggestion : found.supported) changes.push_back(suggestion.change);
  apply_changes(draft, changes);
  const uint64_t peak = draft.peak_bytes();
  if (std::ranges::all_of(found.supported,
                          [&](const Suggestion& each) { return peak < each.peak_after; }) &&
      peak < index.peak_bytes())
    found.peak_after_all = peak;
  return found;
}

}  // namespace vkpool
