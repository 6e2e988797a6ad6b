#include <absl/container/btree_set.h>

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/text.h"
#include "core/units.h"
#include "what_if/edits.h"

namespace vkpool {
namespace {

/// The lives that an alias names, and for each the member that it belongs to. Lives of one member
/// never share with each other, so two frames in flight keep a target each.
struct Members {
  std::vector<uint32_t> lives;
  absl::flat_hash_map<uint32_t, uint32_t> member_by_life;
};

Members find_members(const Draft& draft, const std::vector<Selection>& selections) {
  const TraceIndex& index = draft.index();
  const std::vector<uint32_t>& first = selections.front().requests;
  const bool has_one_tag = std::ranges::all_of(
      first, [&](uint32_t request) { return index.tag(request) == index.tag(first.front()); });
  Members members;
  for (uint32_t member = 0; member < selections.size(); ++member) {
    for (const uint32_t request : selections[member].requests) {
      const uint32_t within_one = has_one_tag ? request : index.tag(request);
      if (draft[request].exists() &&
          members.member_by_life.try_emplace(request, selections.size() > 1 ? member : within_one)
              .second)
        members.lives.push_back(request);
    }
  }
  return members;
}

/// One piece of memory, and the lives that share it.
struct Sharing {
  std::vector<uint32_t> lives;
  uint32_t live_count = 0;
};

/// Shares out the lives that want one kind of memory.
class Sharer {
 public:
  /// Returns the number of the sharing that the life joins.
  uint32_t join(uint32_t life, uint32_t member, std::vector<Sharing>& sharings) {
    Seats& seats = seats_[member];
    while (!seats.vacated.empty() && !live_.contains(seats.vacated.back()))
      seats.vacated.pop_back();
    auto chosen = static_cast<uint32_t>(sharings.size());
    if (!seats.vacated.empty()) {
      chosen = seats.vacated.back();
      seats.vacated.pop_back();
    } else {
      if (const auto unseen = live_.lower_bound(seats.first_unseen); unseen != live_.end())
        chosen = *unseen;
      seats.first_unseen = chosen + 1;
    }
    if (chosen == sharings.size()) sharings.emplace_back();
    live_.insert(chosen);
    sharings[chosen].lives.push_back(life);
    ++sharings[chosen].live_count;
    return chosen;
  }

  void leave(uint32_t member, uint32_t number, Sharing& sharing) {
    seats_[member].vacated.push_back(number);
    if (--sharing.live_count == 0) live_.erase(number);
  }

 private:
  /// The sharings that have room for a member: those that it left, and those that it never joined.
  struct Seats {
    std::vector<uint32_t> vacated;
    uint32_t first_unseen = 0;
  };

  absl::btree_set<uint32_t> live_;
  absl::flat_hash_map<uint32_t, Seats> seats_;
};

struct Shared {
  std::vector<Sharing> sharings;
  absl::flat_hash_map<uint32_t, uint32_t> sharing_by_life;
  size_t memory_kinds = 0;
};

Shared share_out(const Draft& draft, const Members& members) {
  std::map<std::pair<uint32_t, uint32_t>, Sharer> sharers;
  Shared shared;
  for (const Turn& turn : draft.turns_of(members.lives)) {
    const MemoryWishes wishes = draft.spec_of(turn.life).wishes(/*unified_memory=*/false);
    Sharer& sharer = sharers[{wishes.required, wishes.preferred}];
    const uint32_t member = members.member_by_life.at(turn.life);
    uint32_t& number = shared.sharing_by_life[turn.life];
    if (turn.is_birth) {
      number = sharer.join(turn.life, member, shared.sharings);
    } else {
      sharer.leave(member, number, shared.sharings[number]);
    }
  }
  shared.memory_kinds = sharers.size();
  return shared;
}

/// Two requests clash if one operation uses both, or if one is used between two uses of the other
/// within a phase.
class ClashFinder {
 public:
  ClashFinder(const Draft& draft, const Shared& shared)
      : draft_(draft), shared_(shared), last_(shared.sharings.size()) {}

  /// Returns true if every life that shares has a use.
  bool check(Effect& effect) {
    for (const Operation& operation : draft_.usage().operations()) {
      for (uint32_t use = operation.first_use; use < operation.end_use; ++use)
        note_use(draft_.holder_of(draft_.trace().uses[use].request), operation);
    }
    if (clashes_ > 0) {
      effect.notes.push_back(
          {kConflictNote,
           fmt::format("These cannot share as the program runs now. {} The trace has {}.",
                       first_clash_, format_counted(clashes_, "such overlap")),
           true});
    }
    bool all_are_used = true;
    for (const Sharing& sharing : shared_.sharings) {
      if (sharing.lives.size() == 1) continue;
      for (const uint32_t life : sharing.lives) {
        const auto known = history_.find(life);
        all_are_used = all_are_used && known != history_.end();
        if (known == history_.end() || !known->second.is_only_read() || !effect.notes.empty())
          continue;
        effect.notes.push_back(
            {"keeps_contents",
             fmt::format("{} is never used twice in a phase, so it probably keeps its contents "
                         "from one phase to the next. If so, it cannot share.",
                         name_of(life)),
             true});
      }
    }
    return all_are_used;
  }

 private:
  struct History {
    uint32_t phase = 0;
    bool twice_in_a_phase = false;
    bool in_two_phases = false;

    /// Scratch memory is written and then read in each phase.
    bool is_only_read() const { return in_two_phases && !twice_in_a_phase; }
  };

  struct LastUse {
    uint32_t life = kNone;
    const Operation* operation = nullptr;
  };

  void note_use(uint32_t life, const Operation& operation) {
    const auto sharing = shared_.sharing_by_life.find(life);
    if (sharing == shared_.sharing_by_life.end()) return;
    const uint32_t phase = draft_.index().phase_at(operation.first_event);
    const auto [known, is_first] = history_.try_emplace(life, History{phase});
    const bool returns = !is_first && std::exchange(known->second.phase, phase) == phase;
    (returns ? known->second.twice_in_a_phase : known->second.in_two_phases) |= !is_first;
    const LastUse last = std::exchange(last_[sharing->second], {life, &operation});
    const bool at_once = last.operation == &operation;
    if (last.life == life || (!at_once && !returns) || clashes_++ > 0) return;
    first_clash_ =
        at_once ? fmt::format("The operation at event {} needs both {} and {}.",
                              operation.first_event, name_of(last.life), name_of(life))
                : fmt::format("At event {}, {} is used between two uses of {}.",
                              last.operation->first_event, name_of(last.life), name_of(life));
  }

  std::string name_of(uint32_t life) const {
    const TraceIndex& index = draft_.index();
    return fmt::format("{} (id {})", quote(index.tag_name(index.tag(life))),
                       printable(index.trace().id_text(index.trace().requests[life].id)));
  }

  const Draft& draft_;
  const Shared& shared_;
  std::vector<LastUse> last_;
  absl::flat_hash_map<uint32_t, History> history_;
  uint64_t clashes_ = 0;
  std::string first_clash_;
};

void check_uses(const Draft& draft, const Shared& shared, Effect& effect) {
  const bool all_are_used = ClashFinder(draft, shared).check(effect);
  if (!effect.notes.empty()) return;
  if (all_are_used) {
    effect.notes.push_back(
        {"contents_unknown",
         "Their uses never overlap within a phase. The trace cannot tell whether "
         "one keeps its contents from phase to phase. If one does, it cannot share."});
  } else {
    effect.notes.push_back(
        {"uses_unknown",
         fmt::format("The trace has no `use` events{}, so it cannot tell whether they are ever "
                     "needed at once.",
                     draft.usage().empty() ? "" : " for some of them"),
         true});
  }
}

void merge_sharing(Draft& draft, const std::vector<uint32_t>& lives, Effect& effect) {
  const uint32_t host =
      std::ranges::max(lives, {}, [&](uint32_t life) { return draft.bytes(life); });
  RequestSpec spec = draft.spec_of(host);
  for (const uint32_t life : lives) {
    spec.alignment_log2 = std::max(spec.alignment_log2, draft.spec_of(life).alignment_log2);
    // A smaller image may still require more, because of its padding.
    if (const uint64_t size = draft.spec_of(life).size; size > spec.size) {
      spec.size = size;
      spec.recorded_size = spec.image != kNone;
      if (spec.image == kNone) spec.bytes = size;
    }
    if (life != host) draft.merge(host, life);
  }
  if (spec != draft.spec_of(host)) draft[host].spec = draft.add_spec(spec);
  draft.new_tags[host] = join(effect.change.subjects, " + ");
  effect.changed += lives.size();
}

}  // namespace

void alias_requests(Draft& draft, const std::vector<Selection>& selections, Effect& effect) {
  const Shared shared = share_out(draft, find_members(draft, selections));
  const auto is_shared = [](const Sharing& sharing) { return sharing.lives.size() > 1; };
  if (std::ranges::any_of(shared.sharings, is_shared)) {
    check_uses(draft, shared, effect);
  } else if (shared.memory_kinds <= 1) {
    effect.notes.push_back({"never_together", "No two of these are live at once."});
  }
  if (shared.memory_kinds > 1) {
    effect.notes.push_back(
        {"memory_differs",
         fmt::format("They want {} kinds of memory, and only those that want the same kind share.",
                     shared.memory_kinds),
         true});
  }
  for (const Sharing& sharing : shared.sharings) {
    if (is_shared(sharing)) merge_sharing(draft, sharing.lives, effect);
  }
}

}  // namespace vkpool
