#include <algorithm>

#include "core/error.h"
#include "core/slots.h"
#include "core/units.h"
#include "what_if/edits.h"

namespace vkpool {
namespace {

/// Finds the point in one phase at which the program does what it does at a place in another. The
/// landmark is the next request that it makes.
class Landmarks {
 public:
  explicit Landmarks(const Draft& draft) : draft_(draft), index_(draft.index()) {}

  Place same_place_in(uint64_t target, Place place) {
    const uint32_t phase = draft_.phase_of(place);
    const uint32_t next = index_.requests_by(event_by(place - 1));
    const uint32_t earlier = next - first_of(phase);
    if (target >= index_.phase_count() || (earlier > 0 && next == first_of(phase + 1)))
      return draft_.end_of_phase(target);

    uint64_t match = uint64_t{first_of(target)} + earlier;
    const bool has_landmark = next < first_of(phase + 1);
    if (has_landmark && (match >= first_of(target + 1) ||
                         origin_of(static_cast<uint32_t>(match)) != origin_of(next)))
      match = counterpart(next, phase, target).value_or(match);
    return match < first_of(target + 1) ? just_before(index_.born(static_cast<uint32_t>(match)))
                                        : draft_.end_of_phase(target);
  }

 private:
  using Origin = std::pair<uint64_t, uint64_t>;

  uint32_t first_of(uint64_t phase) const {
    return phase < index_.phase_count() ? index_.trace().phases[phase].first_request
                                        : index_.request_count();
  }

  Origin origin_of(uint32_t request) const {
    const TraceRequest& record = index_.trace().requests[request];
    const uint64_t labels = uint64_t{record.tag} << 32 | record.stack;
    return {labels, labels == 0 ? index_.bytes(request) : 0};
  }

  void group_by_origin() {
    Interner<Origin> origins;
    origin_numbers_.reserve(index_.request_count());
    for (uint32_t request = 0; request < index_.request_count(); ++request)
      grow_to(by_origin_, origin_numbers_.emplace_back(origins.intern(origin_of(request))))
          .push_back(request);
  }

  /// For the Nth request of its origin in `phase`, returns the Nth in `target`.
  std::optional<uint64_t> counterpart(uint32_t request, uint32_t phase, uint64_t target) {
    if (by_origin_.empty()) group_by_origin();
    const std::vector<uint32_t>& alike = by_origin_[origin_numbers_[request]];
    const auto first_from = [&](uint32_t first) { return std::ranges::lower_bound(alike, first); };
    const auto there = first_from(first_of(target));
    if (there == alike.end() || *there >= first_of(target + 1)) return std::nullopt;
    const auto ordinal = first_from(request) - first_from(first_of(phase));
    if (ordinal >= alike.end() - there || there[ordinal] >= first_of(target + 1))
      return std::nullopt;
    return there[ordinal];
  }

  const Draft& draft_;
  const TraceIndex& index_;
  /// These two are made only if some phase differs from another.
  std::vector<uint32_t> origin_numbers_;
  std::vector<std::vector<uint32_t>> by_origin_;
};

/// Moves a return forward, but not past the last use, nor into the phase that makes the request.
/// Returns false if it could not move the whole way.
bool hasten_return(Draft& draft, Landmarks& landmarks, uint32_t request, uint64_t phases) {
  Life& life = draft[request];
  const uint32_t made_in = draft.phase_of(life.born);
  const uint32_t returned_in = draft.phase_of(life.ended);
  const bool has_room = returned_in - made_in > phases;
  Place wanted = has_room ? landmarks.same_place_in(returned_in - phases, life.ended)
                          : draft.end_of_phase(made_in);
  const Operation* last = draft.usage().last(request);
  const bool is_needed = last != nullptr && just_after(last->last_event) > wanted;
  if (is_needed) wanted = just_after(last->last_event);
  life.ended = std::min(life.ended, std::max(wanted, life.born + 1));
  return has_room && !is_needed;
}

}  // namespace

void delay_returns(Draft& draft, const Selection& selection, Effect& effect) {
  if (draft.index().phase_count() < 2)
    fail("it counts in phases, and the trace has only one; record a mark for each frame or step");
  const int64_t phases = effect.change.phases;
  if (phases == 0) return;
  Landmarks landmarks(draft);
  uint64_t held_back = 0;
  for (const uint32_t request : selection.requests) {
    Life& life = draft[request];
    const Place ended = life.ended;
    if (!life.exists() || ended == kNever) continue;
    if (phases > 0) {
      life.ended =
          landmarks.same_place_in(draft.phase_of(ended) + static_cast<uint64_t>(phases), ended);
    } else if (!hasten_return(draft, landmarks, request, static_cast<uint64_t>(-phases))) {
      ++held_back;
    }
    effect.changed += life.ended == ended ? 0 : 1;
  }
  if (held_back > 0) {
    effect.notes.push_back(
        {"held_back", fmt::format("It cannot return {} that early, so each is kept to the end of "
                                  "the phase that makes it{}.",
                                  format_counted(held_back, "request"),
                                  draft.usage().empty() ? "" : ", or to its last use")});
  }
  if (phases < 0 && draft.usage().empty()) {
    effect.notes.push_back({"uses_unknown",
                            "The trace has no `use` events, so it cannot tell whether the program "
                            "still needs these requests by then."});
  }
  if (draft.trace().has_guessed_marks) {
    effect.notes.push_back({"guessed_phases",
                            "The recorder guessed the phases from submits or waits, so a phase "
                            "may not be a frame.",
                            true});
  }
}

}  // namespace vkpool
