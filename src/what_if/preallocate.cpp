#include <absl/container/btree_set.h>

#include <algorithm>

#include "core/units.h"
#include "what_if/edits.h"
#include "what_if/suggestion.h"

namespace vkpool {
namespace {

/// Fewer sizes than this may rise by chance.
constexpr uint32_t kLeastSizesInChain = 4;
/// A buffer that grows by more than this at once is more likely another buffer.
constexpr uint64_t kSteepestGrowth = 8;
/// This keeps the search linear where many requests of like size are live.
constexpr int kMostCandidates = 32;

bool could_grow_into(const Draft& draft, uint32_t smaller, uint32_t larger) {
  const RequestSpec& from = draft.spec_of(smaller);
  const RequestSpec& to = draft.spec_of(larger);
  if (draft[larger].born <= draft[smaller].born || from.bytes >= to.bytes ||
      from.bytes < to.bytes / kSteepestGrowth || from.dtype != to.dtype || from.usage != to.usage ||
      from.memory != to.memory || from.image != kNone || to.image != kNone)
    return false;
  // What is never read once the larger one is written cannot have filled it.
  if (const Usage& usage = draft.usage();
      usage.is_used(smaller) && usage.is_used(larger) &&
      usage.last(smaller)->last_event < usage.first(larger)->first_event)
    return false;
  if (from.shape == kNone || to.shape == kNone) return from.shape == to.shape;
  const Shape& before = draft.trace().shapes[from.shape];
  const Shape& after = draft.trace().shapes[to.shape];
  if (before.size() != after.size()) return false;
  size_t differing = 0;
  for (size_t axis = 0; axis < before.size(); ++axis)
    differing += before[axis] != after[axis] ? 1 : 0;
  return differing == 1;
}

/// Links each life to the larger one that replaces it: one that is made while it is live, in the
/// phase that returns it.
class ChainFinder {
 public:
  explicit ChainFinder(const Draft& draft) : draft_(draft), next_(draft.life_count(), kNone) {}

  std::vector<uint32_t> link(const std::vector<Turn>& turns) && {
    Place end_of_phase = 0;
    for (const Turn& turn : turns) {
      if (turn.place > end_of_phase) {
        end_of_phase = draft_.end_of_phase(draft_.phase_of(turn.place));
        unlinked_.clear();
      }
      if (turn.is_birth) {
        unlinked_.insert(key_of(turn.life));
        newest_ = turn.life;
        continue;
      }
      unlinked_.erase(key_of(turn.life));
      next_[turn.life] = find_replacement(turn.life);
      if (next_[turn.life] != kNone) unlinked_.erase(key_of(next_[turn.life]));
    }
    return std::move(next_);
  }

 private:
  using Key = std::pair<uint64_t, uint32_t>;

  Key key_of(uint32_t life) const { return {draft_.bytes(life), life}; }

  uint32_t find_replacement(uint32_t life) const {
    // `cache = cat(cache, new)` returns the old buffer right after it makes the new one.
    if (unlinked_.contains(key_of(newest_)) && could_grow_into(draft_, life, newest_))
      return newest_;
    auto candidate = unlinked_.upper_bound(Key{draft_.bytes(life), kNone});
    for (int tried = 0; candidate != unlinked_.end() && tried < kMostCandidates;
         ++tried, ++candidate) {
      if (could_grow_into(draft_, life, candidate->second)) return candidate->second;
    }
    return kNone;
  }

  const Draft& draft_;
  std::vector<uint32_t> next_;
  /// The live lives of this phase that replace none yet.
  absl::btree_set<Key> unlinked_;
  uint32_t newest_ = 0;
};

}  // namespace

void preallocate(Draft& draft, const Selection& selection, Effect& effect) {
  const std::vector<Turn> turns = draft.turns_of(selection.requests);
  std::vector<uint32_t> next = ChainFinder(draft).link(turns);
  std::vector<uint32_t> chain;
  std::vector<std::pair<uint32_t, uint32_t>> first_and_final;
  for (const Turn& turn : turns) {
    if (!turn.is_birth) continue;
    chain.clear();
    for (uint32_t life = turn.life; life != kNone; life = std::exchange(next[life], kNone))
      chain.push_back(life);
    if (chain.size() < kLeastSizesInChain) continue;
    // The first size stays, because the step that fills it, such as a prompt, needs the most room.
    draft[chain[1]].spec = draft[chain.back()].spec;
    for (size_t link = 2; link < chain.size(); ++link) draft.merge(chain[1], chain[link]);
    first_and_final.emplace_back(chain[0], chain[1]);
    effect.changed += chain.size() - 1;
  }
  effect.buffers = first_and_final.size();
  if (first_and_final.empty()) {
    effect.notes.push_back(
        {"no_growth", fmt::format("None of these is replaced by a larger one {} times in a row.",
                                  kLeastSizesInChain - 1)});
    return;
  }
  effect.notes.push_back({"final_size",
                          "When a buffer first grows, it takes the largest size that it reaches in "
                          "this trace. A program that allows for longer runs needs more."});
  Draft from_the_start = draft;
  for (const auto& [first, final] : first_and_final) from_the_start.merge(final, first);
  const uint64_t early_peak = from_the_start.peak_bytes();
  if (const uint64_t peak = draft.peak_bytes();
      early_peak > peak && is_worth_saying(early_peak - peak, peak)) {
    effect.notes.push_back(
        {kFromTheStartNote,
         fmt::format("Do not make it at its final size from the very start, because the live "
                     "peak would then be {}.",
                     format_size(early_peak))});
  }
}

}  // namespace vkpool
