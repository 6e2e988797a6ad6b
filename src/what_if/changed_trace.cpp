#include "what_if/changed_trace.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "core/json_file.h"
#include "core/slots.h"
#include "core/text.h"
#include "trace/intent.h"
#include "trace/meta.h"

namespace vkpool {
namespace {

/// The lives that start, or those that end, in the order in which they do so.
class Schedule {
 public:
  Schedule(const Draft& draft, Place Life::*when) {
    order_.reserve(draft.life_count());
    for (uint32_t life = 0; life < draft.life_count(); ++life) {
      if (draft[life].exists() && draft[life].*when != kNever)
        order_.push_back(uint64_t{draft[life].*when} << 32 | life);
    }
    if (!std::ranges::is_sorted(order_)) std::ranges::stable_sort(order_);
  }

  Place next_place() const {
    return next_ < order_.size() ? static_cast<Place>(order_[next_] >> 32) : kNever;
  }
  uint32_t take() { return static_cast<uint32_t>(order_[next_++]); }

 private:
  std::vector<uint64_t> order_;
  size_t next_ = 0;
};

/// Writes a draft's lives as events, among the recorded marks, clears and uses.
class EventWriter {
 public:
  EventWriter(const Draft& draft, Trace& trace)
      : draft_(draft),
        recorded_(draft.trace()),
        trace_(trace),
        births_(draft, &Life::born),
        ends_(draft, &Life::ended),
        clears_(draft.clears),
        made_(draft.life_count()),
        spec_numbers_(draft.spec_count(), kNone) {
    std::ranges::sort(clears_, std::greater());
    if (recorded_.uses.empty()) return;
    current_.resize(draft.life_count());
    std::iota(current_.begin(), current_.end(), 0);
  }

  void write() {
    keep_unmarked_phase();
    const uint32_t refused_step = recorded_.refused ? recorded_.refused->step : kNone;
    uint32_t step = 0;
    for (const Event& event : recorded_.events) {
      if (step++ == refused_step) place_refusal(just_before(event.index));
      if (event.op != Op::mark && event.op != Op::clear) continue;
      advance_to(just_before(event.index));
      if (event.op == Op::mark) add_mark(recorded_.phases[event.subject].name);
      if (event.op == Op::clear) add_event(Op::clear);
    }
    if (step == refused_step) place_refusal(just_before(recorded_.event_count));
    advance_to(just_before(recorded_.event_count));
  }

 private:
  struct Made {
    uint32_t request = 0;
    uint32_t slot = 0;
  };

  /// A first phase without a mark exists only through its requests. If they are gone, it gets a
  /// mark, so that the warm-up still ends at the same phase.
  void keep_unmarked_phase() {
    const auto mark = std::ranges::find(recorded_.events, Op::mark, &Event::op);
    if (mark != recorded_.events.end() && mark->subject > 0 &&
        births_.next_place() > just_before(mark->index))
      add_mark(0);
  }

  void place_refusal(Place place) {
    advance_to(place);
    if (!draft_.refused_bytes) return;
    RefusedRequest& refused = trace_.refused.emplace(recorded_.refused.value());
    refused.step = static_cast<uint32_t>(trace_.events.size());
    refused.size = *draft_.refused_bytes;
    refused.held.reset();
  }

  /// Writes everything up to and including the place.
  void advance_to(Place limit) {
    while (true) {
      const Place clear = clears_.empty() ? kNever : clears_.back();
      const Place use =
          next_use_ < recorded_.uses.size() ? at_event(recorded_.uses[next_use_].index) : kNever;
      const Place place = std::min({ends_.next_place(), clear, births_.next_place(), use});
      if (place > limit) return;
      if (place == ends_.next_place()) {
        const Made& made = made_[ends_.take()];
        add_event(Op::give_back, vacant_slots_.emplace_back(made.slot), made.request);
      } else if (place == clear) {
        clears_.pop_back();
        add_event(Op::clear);
      } else if (place == births_.next_place()) {
        add_request(births_.take());
      } else {
        add_use(recorded_.uses[next_use_++]);
      }
    }
  }

  void add_request(uint32_t life) {
    const uint32_t origin = draft_[life].request;
    const auto request = static_cast<uint32_t>(trace_.requests.size());
    if (trace_.phases.empty()) trace_.phases.push_back({0, trace_.event_count, 0});
    TraceRequest& record = trace_.requests.append() = recorded_.requests[origin];
    uint32_t& spec = spec_numbers_[draft_[life].spec];
    if (spec == kNone) {
      spec = static_cast<uint32_t>(trace_.specs.size());
      trace_.specs.push_back(draft_.spec_of(life));
    }
    record.spec = spec;
    const auto total = checked_add(requested_bytes_, trace_.specs[spec].size);
    if (!total) fail("the changed sizes add up to more than 2^64 bytes; use a smaller factor");
    requested_bytes_ = *total;

    if (!draft_.new_tags.empty()) {
      if (const auto tag = draft_.new_tags.find(origin); tag != draft_.new_tags.end())
        record.tag = trace_.labels.intern(tag->second);
    }
    if (const uint32_t role = recorded_.role_of(origin)) grow_to(trace_.roles, request) = role;
    if (const uint32_t module = recorded_.module_of(origin))
      grow_to(trace_.modules, request) = module;

    if (vacant_slots_.empty()) vacant_slots_.push_back(trace_.slot_count++);
    made_[life] = {request, vacant_slots_.back()};
    vacant_slots_.pop_back();
    add_event(Op::alloc, made_[life].slot, request);
  }

  void add_use(const Use& use) {
    operation_has_use_ = operation_has_use_ && use.together;
    const uint32_t holder = draft_.holder_of(use.request);
    if (holder == kNone) return;
    uint32_t& life = current_[holder];
    while (life != kNone && draft_[life].ended <= at_event(use.index))
      life = draft_[life].successor;
    if (life == kNone || !draft_[life].spans(at_event(use.index))) return;
    trace_.uses.append() = {next_index(), made_[life].request,
                            std::exchange(operation_has_use_, true)};
  }

  void add_mark(uint32_t name) {
    const auto phase = static_cast<uint32_t>(trace_.phases.size());
    trace_.phases.push_back(
        {name, trace_.event_count, static_cast<uint32_t>(trace_.requests.size())});
    add_event(Op::mark, 0, phase);
  }

  void add_event(Op op, uint32_t slot = 0, uint32_t subject = 0) {
    trace_.events.append() = {next_index(), slot, subject, op};
  }

  uint32_t next_index() {
    if (trace_.event_count == kNone - 1) fail("the changed trace would have over 2^32 events");
    return trace_.event_count++;
  }

  const Draft& draft_;
  const Trace& recorded_;
  Trace& trace_;
  Schedule births_;
  Schedule ends_;
  /// The next one is last.
  std::vector<Place> clears_;
  size_t next_use_ = 0;
  bool operation_has_use_ = false;
  /// These two are indexed by life. The second gives the piece that holds its contents now.
  std::vector<Made> made_;
  std::vector<uint32_t> current_;
  std::vector<uint32_t> spec_numbers_;
  std::vector<uint32_t> vacant_slots_;
  uint64_t requested_bytes_ = 0;
};

void mark_as_changed(Trace& trace, const Trace& recorded, const std::vector<Effect>& effects) {
  std::vector<std::string> words;
  words.reserve(effects.size());
  for (const Effect& effect : effects) words.push_back(effect.change.words());
  const std::string changes = join(words, " ");
  trace.meta[kWhatIfKey] = Json{{"trace", recorded.name}, {"changes", changes}}.dump(
      -1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  if (!recorded.reservations.empty()) trace.meta[kRecordedMemoryKey] = "true";
  // These describe the recorded allocator, or are written anew from the trace itself.
  for (const char* key : {"refused", "caveats", "uncounted"}) trace.meta.erase(key);
  trace.uncounted.erase(std::string(kRefusedReason));
  trace.caveats.push_back(
      {caveat_kind::kWhatIf,
       fmt::format("This is not a recording. `vkpool what-if` made it from {} with {}.",
                   quote(recorded.name), printable(changes))});
  for (const Effect& effect : effects) {
    for (const Effect::Note& note : effect.notes) {
      if (note.warns) trace.caveats.back().text += ' ' + note.text;
    }
  }
}

}  // namespace

void forget_recorded_addresses(Trace& trace) {
  if (trace.torch) trace.torch = trace.torch->settings();
}

Trace changed_trace(const Draft& draft, const std::vector<Effect>& effects) {
  const Trace& recorded = draft.trace();
  Trace trace;
  trace.name = recorded.name + "-changed";
  trace.path = recorded.path;
  trace.shapes = recorded.shapes.copy();
  trace.images = recorded.images.copy();
  trace.labels = recorded.labels.copy();
  trace.text_ids = recorded.text_ids.copy();
  trace.common_frames = recorded.common_frames;
  trace.empty_requests = recorded.empty_requests;
  trace.cut_short = recorded.cut_short;
  trace.uncounted = recorded.uncounted;
  trace.meta = recorded.meta;
  trace.caveats = recorded.caveats;
  trace.swapchain_bytes = recorded.swapchain_bytes;
  trace.assumed_memory = recorded.assumed_memory;
  if (recorded.torch) trace.torch = recorded.torch->settings();
  EventWriter(draft, trace).write();
  mark_as_changed(trace, recorded, effects);
  return trace;
}

}  // namespace vkpool
