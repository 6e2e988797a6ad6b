#include <absl/container/btree_map.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "what_if/edits.h"

namespace vkpool {
namespace {

using Lives = std::vector<uint32_t>;

struct Replacement {
  uint32_t old_copy = 0;
  uint32_t new_copy = 0;
};

/// Pairs the copies of one shape that a phase makes with the older ones that it returns after them.
void pair_copies(const Draft& draft, Lives waiting, const Lives& made,
                 std::vector<Replacement>& replacements) {
  const Usage& usage = draft.usage();
  const auto last_needed = [&](uint32_t life) {
    return usage.is_used(life) ? just_after(usage.last(life)->last_event) : 0;
  };
  std::ranges::sort(waiting, {}, [&](uint32_t life) {
    return std::tuple(last_needed(life), kNever - draft[life].ended, life);
  });

  // The old copy that was needed last is the one from which the new copy is computed.
  Lives spent;
  auto next = waiting.begin();
  for (const uint32_t fresh : made) {
    const Place written =
        usage.is_used(fresh) ? just_after(usage.first(fresh)->last_event) : draft[fresh].born;
    for (; next != waiting.end() && last_needed(*next) <= written; ++next) spent.push_back(*next);
    while (!spent.empty() && draft[spent.back()].ended <= draft[fresh].born) spent.pop_back();
    if (spent.empty() || last_needed(spent.back()) > written) continue;
    replacements.push_back({spent.back(), fresh});
    spent.pop_back();
  }
}

/// Follows the lives of one shape from phase to phase. Only the generation just before is replaced.
/// Older ones are a ring, whose copies are all needed.
void follow_generations(const Draft& draft, Lives previous, Lives lives,
                        std::vector<Replacement>& replacements) {
  const auto birth_of = [&](uint32_t life) { return draft[life].born; };
  std::ranges::stable_sort(lives, {}, birth_of);
  for (auto begin = lives.begin(); begin != lives.end();) {
    const uint32_t phase = draft.phase_of(birth_of(*begin));
    const Place end_of_phase = draft.end_of_phase(phase);
    const auto end = std::ranges::upper_bound(begin, lives.end(), end_of_phase, {}, birth_of);
    Lives waiting;
    std::ranges::copy_if(previous, std::back_inserter(waiting), [&](uint32_t life) {
      return draft[life].ended != kNever && draft.phase_of(draft[life].ended) == phase;
    });
    Lives made;
    std::copy_if(begin, end, std::back_inserter(made),
                 [&](uint32_t life) { return draft[life].ended > end_of_phase; });
    if (made.empty() && !waiting.empty()) {
      // The last generation may be returned as the program ends. It is what lives longest.
      made.assign(begin, end);
      std::ranges::stable_sort(made, std::greater(),
                               [&](uint32_t life) { return draft[life].ended; });
      made.resize(std::min(made.size(), waiting.size()));
      std::ranges::stable_sort(made, {}, birth_of);
    }
    pair_copies(draft, std::move(waiting), made, replacements);
    if (!made.empty()) previous = std::move(made);
    begin = end;
  }
}

std::vector<Replacement> find_replacements(const Draft& draft, const Selection& selection) {
  const TraceIndex& index = draft.index();
  const auto kind_of = [&](uint32_t life) {
    return std::pair(index.shape(life), draft.bytes(life));
  };
  struct Copies {
    /// The program may make its very first copies elsewhere, and so under another tag.
    Lives first;
    Lives later;
  };
  absl::btree_map<std::pair<uint32_t, uint64_t>, Copies> kinds;
  for (const uint32_t life : selection.requests) {
    if (draft[life].exists()) kinds[kind_of(life)].later.push_back(life);
  }
  for (uint32_t life = 0; !kinds.empty() && life < selection.requests.front(); ++life) {
    if (!draft[life].exists() ||
        draft[life].ended <= draft.end_of_phase(draft.phase_of(draft[life].born)))
      continue;
    const auto kind = kinds.find(kind_of(life));
    if (kind != kinds.end()) kind->second.first.push_back(life);
  }

  std::vector<Replacement> replacements;
  for (auto& [kind, copies] : kinds)
    follow_generations(draft, std::move(copies.first), std::move(copies.later), replacements);
  return replacements;
}

/// Whether each element of the operator's result depends only on that element of its inputs.
bool is_elementwise(std::string_view tag) {
  constexpr auto kOperators = std::to_array<std::string_view>(
      {"abs",     "add", "addcdiv", "addcmul",    "clamp", "clamp_max",   "clamp_min", "clone",
       "cos",     "div", "exp",     "lerp",       "log",   "masked_fill", "maximum",   "minimum",
       "mul",     "neg", "pow",     "reciprocal", "relu",  "remainder",   "rsqrt",     "rsub",
       "sigmoid", "sin", "sqrt",    "sub",        "tanh",  "where"});
  if (!remove_prefix(tag, "aten::")) return false;
  remove_prefix(tag, "_foreach_");
  return std::ranges::count(kOperators, tag) > 0;
}

/// Whether the operation that writes the new copy may read what it has already written over.
bool reads_old_copy(const Draft& draft, const Replacement& replacement) {
  const Operation* writer = draft.usage().first(replacement.new_copy);
  return writer != nullptr && writer == draft.usage().last(replacement.old_copy) &&
         !is_elementwise(draft.trace().labels[draft.index().tag(replacement.new_copy)]);
}

}  // namespace

void update_in_place(Draft& draft, const Selection& selection, Effect& effect) {
  bool knows_uses = true;
  bool may_read_old = false;
  for (const Replacement& replacement : find_replacements(draft, selection)) {
    knows_uses = knows_uses && draft.usage().is_used(replacement.new_copy);
    may_read_old = may_read_old || reads_old_copy(draft, replacement);
    draft.merge(draft.holder_of(replacement.old_copy), replacement.new_copy);
    ++effect.changed;
  }
  if (effect.changed == 0) {
    effect.notes.push_back(
        {"no_copies",
         "None of these replaces a request of its shape from an earlier phase that is "
         "still live but no longer needed."});
  } else if (!knows_uses) {
    effect.notes.push_back({"uses_unknown",
                            "The trace does not show their uses, so it cannot tell whether an old "
                            "copy is still needed once the new one is written.",
                            true});
  } else if (may_read_old) {
    effect.notes.push_back({kReadsOldCopyNote,
                            "One operation reads an old copy and writes the new one. A product of "
                            "matrices, a convolution or a shift cannot do that in place.",
                            true});
  }
}

}  // namespace vkpool
