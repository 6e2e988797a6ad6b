#include "trace/trace_builder.h"

#include <algorithm>

#include "core/slots.h"
#include "core/text.h"
#include "core/units.h"
#include "trace/blind_spots.h"
#include "trace/intent.h"
#include "trace/meta.h"
#include "trace/phase.h"
#include "trace/stack_tags.h"
#include "trace/torch_history.h"

namespace vkpool {
namespace {

void add_to_total(uint64_t& total, uint64_t bytes) {
  const auto sum = checked_add(total, bytes);
  if (!sum) fail("the sizes up to here add up to more than 2^64 bytes; check their unit");
  total = *sum;
}

}  // namespace

TraceBuilder::TraceBuilder(std::string path, const LoadOptions& options)
    : lenient_(options.lenient), options_(options) {
  trace_.path = std::move(path);
  trace_.labels.intern("");
  streams_.intern(0);
  // Ids come and go, and a fuller table would spend its time clearing out those that have gone.
  live_.reserve(4096);
}

void TraceBuilder::set_name(std::string_view name) { trace_.name = compose(name); }

void TraceBuilder::add(const RawEvent& event, uint64_t line) {
  if (ended_) fail("an event follows 'end'; keep each recording in a file of its own");
  limits().require_events_within(uint64_t{trace_.event_count} + 1);
  const auto short_line = static_cast<uint32_t>(std::min<uint64_t>(line, has_lines_ ? kNone : 0));
  bool is_to_copy = true;
  switch (event.op) {
    case RawOp::retag: retag(event); break;
    case RawOp::map:
      if (const uint32_t request = request_of(event, "map"); request < never_mapped_.size())
        never_mapped_[request] = false;
      break;
    case RawOp::use:
      add_use(event);
      is_to_copy = false;
      break;
    case RawOp::uncounted: add_uncounted(event); break;
    case RawOp::alloc: add_request(event, short_line); break;
    case RawOp::give_back: is_to_copy = close(live_, intern_id(event.id), Op::give_back); break;
    case RawOp::reserve: add_reservation(event, short_line); break;
    case RawOp::release: is_to_copy = close(reserved_, intern_id(event.id), Op::release); break;
    case RawOp::clear: trace_.events.append() = {trace_.event_count, 0, 0, Op::clear}; break;
    case RawOp::end: ended_ = true; break;
    case RawOp::mark: add_mark(event); break;
  }
  if (is_to_copy && is_copied()) options_.copy->take(event);
  ++trace_.event_count;
}

RefusedRequest& TraceBuilder::refuse(const RawEvent& event) {
  ++trace_.uncounted[std::string(kRefusedReason)];
  RefusedRequest& refused =
      trace_.refused.emplace(RefusedRequest{.step = static_cast<uint32_t>(trace_.events.size()),
                                            .size = std::min(event.size.value_or(0), kMaxSize),
                                            .stream = number_stream(event.stream),
                                            .tag = std::string(event.tag),
                                            .stack = std::string(event.stack)});
  if (!event.held.empty()) refused.held = parse_held_memory(event.held);
  if (refused.held && refused.held->pin) {
    const auto pin = live_.find(*std::exchange(refused.held->pin, std::nullopt));
    if (pin != live_.end() && pin->second.slot != kNone) refused.held->pin = pin->second.subject;
  }
  return refused;
}

uint32_t TraceBuilder::request_of(const RawEvent& event, std::string_view op) {
  const uint64_t id = intern_id(event.id);
  const auto held = live_.find(id);
  if (held == live_.end() && !lenient_)
    fail("{} of id {}, which is not live", op, quote(trace_.id_text(id)));
  return held == live_.end() || held->second.slot == kNone ? kNone : held->second.subject;
}

void TraceBuilder::add_use(const RawEvent& event) {
  // The operation goes on past a use that has no effect.
  operation_has_use_ = operation_has_use_ && event.together;
  const uint32_t request = request_of(event, "use");
  if (request == kNone) return;
  const bool together = std::exchange(operation_has_use_, true);
  trace_.uses.append() = {trace_.event_count, request, together};
  if (is_copied())
    options_.copy->take(
        {.op = RawOp::use, .id = event.id, .together = together, .time_ns = event.time_ns});
}

void TraceBuilder::retag(const RawEvent& event) {
  const uint32_t request = request_of(event, "retag");
  if (request == kNone) return;
  if (!event.tag.empty() || (event.role.empty() && event.module.empty()))
    trace_.requests[request].tag = intern_label(event.tag);
  set_owner(request, event);
}

void TraceBuilder::set_owner(uint32_t request, const RawEvent& event) {
  if (!event.role.empty()) grow_to(trace_.roles, request) = intern_label(event.role);
  if (!event.module.empty()) grow_to(trace_.modules, request) = intern_label(event.module);
}

void TraceBuilder::read_torch_history() {
  if (!trace_.comes_from(source_word::kTorchSnapshot)) return;
  std::vector<SegmentPlace> places;
  places.reserve(reserved_places_.size());
  for (const auto& [id, stream] : reserved_places_) places.push_back({id, streams_.intern(stream)});
  std::set<uint32_t> private_streams;
  for (uint32_t stream = 0; stream < streams_.size(); ++stream) {
    if (trace_.id_text(streams_[stream]).find(kPrivateStreamWord) != std::string::npos)
      private_streams.insert(stream);
  }
  trace_.torch = torch_history_of(trace_, places, std::move(private_streams));
}

void TraceBuilder::add_uncounted(const RawEvent& event) {
  if (event.is_refusal() && event.size) {
    refuse(event);
  } else if (event.is_swapchain_peak() && event.size) {
    trace_.swapchain_bytes = std::max(trace_.swapchain_bytes.value_or(0), require_size(event.size));
  } else {
    ++trace_.uncounted[std::string(event.name)];
  }
}

void TraceBuilder::add_mark(const RawEvent& event) {
  const auto phase = static_cast<uint32_t>(trace_.phases.size());
  trace_.events.append() = {trace_.event_count, 0, phase, Op::mark};
  add_phase(event.name);
  if (!event.mark_source) return;
  mark_choice_.add(*event.mark_source);
  grow_to(mark_sources_, phase) = event.mark_source;
}

void TraceBuilder::keep_best_marks() {
  if (mark_sources_.empty()) return;
  const MarkSource best = mark_choice_.best();
  trace_.has_guessed_marks = best <= MarkSource::wait;
  std::vector<bool> dropped;
  dropped.reserve(mark_sources_.size());
  for (const auto& source : mark_sources_) dropped.push_back(source.value_or(best) != best);
  drop_marks(trace_, dropped);
}

void TraceBuilder::begin_foreign(std::string_view title) {
  lenient_ = true;
  trace_.meta = {{"source", fmt::format(R"("imported from: {}")", title)}};
}

void TraceBuilder::add_phase(std::string_view name) {
  trace_.phases.push_back(
      {intern_label(name), trace_.event_count, static_cast<uint32_t>(trace_.requests.size())});
}

void TraceBuilder::add_request(const RawEvent& event, uint32_t line) {
  RequestSpec spec = trace_.make(event);
  spec.stream = number_stream(event.stream);
  const uint64_t id = intern_id(event.id);
  Held& held = open(live_, event.id, Op::give_back, line);
  if (spec.bytes == 0) {
    numberer_.add_empty(trace_, event);
    ++trace_.empty_requests;
    return;
  }
  add_to_total(requested_bytes_, std::max(spec.bytes, spec.size));
  if (trace_.phases.empty()) add_phase("");

  if (vacant_slots_.empty()) vacant_slots_.push_back(trace_.slot_count++);
  held.slot = vacant_slots_.back();
  vacant_slots_.pop_back();
  held.subject = static_cast<uint32_t>(trace_.requests.size());
  trace_.requests.append() = {id, kNone, intern_label(event.tag), intern_label(event.stack), line};
  numberer_.add(trace_, spec, event);
  if (!event.role.empty() || !event.module.empty()) [[unlikely]]
    set_owner(held.subject, event);
  if (event.never_mapped) [[unlikely]] {
    never_mapped_.resize(held.subject);
    never_mapped_.push_back(true);
  }
  trace_.events.append() = {trace_.event_count, held.slot, held.subject, Op::alloc};
}

void TraceBuilder::add_reservation(const RawEvent& event, uint32_t line) {
  if (!event.size) fail("a reserve needs a 'size'");
  add_to_total(reserved_bytes_, require_size(event.size));
  Held& held = open(reserved_, event.id, Op::release, line);
  held.slot = 0;
  held.subject = static_cast<uint32_t>(trace_.reservations.size());
  trace_.reservations.push_back(*event.size);
  reserved_places_.emplace_back(intern_id(event.id), intern_id(event.stream));
  trace_.events.append() = {trace_.event_count, 0, held.subject, Op::reserve};
}

[[gnu::always_inline]] inline TraceBuilder::Held& TraceBuilder::open(HeldById& held,
                                                                     const RawId& raw_id, Op ending,
                                                                     uint32_t line) {
  const uint64_t id = intern_id(raw_id);
  const auto [entry, is_new] = held.try_emplace(id);
  if (!is_new) {
    if (!lenient_) {
      const bool request = ending == Op::give_back;
      fail("{} of id {}, which has been live since line {}; {} it first, or pass --lenient",
           request ? "alloc" : "reserve", quote(trace_.id_text(id)), entry->second.line,
           request ? "return" : "release");
    }
    emit_ending(entry->second, ending);
    ++trace_.implied_returns;
    if (is_copied())
      options_.copy->take({ending == Op::give_back ? RawOp::give_back : RawOp::release, raw_id});
  }
  entry->second = {.line = line};
  return entry->second;
}

bool TraceBuilder::close(HeldById& held, uint64_t id, Op ending) {
  const auto entry = held.find(id);
  if (entry != held.end()) {
    emit_ending(entry->second, ending);
    held.erase(entry);
    return true;
  }
  if (ending == Op::release && !lenient_ && live_.contains(id)) {
    fail("release of id {}, which was never reserved; an alloc ends with 'return'",
         quote(trace_.id_text(id)));
  } else if (lenient_) {
    ++trace_.skipped_returns;
  } else {
    fail("{} of id {}, which is not live; if the trace starts mid-run, pass --lenient",
         ending == Op::give_back ? "return" : "release", quote(trace_.id_text(id)));
  }
  return false;
}

[[gnu::always_inline]] inline void TraceBuilder::emit_ending(const Held& held, Op ending) {
  if (held.slot == kNone) return;
  trace_.events.append() = {trace_.event_count, held.slot, held.subject, ending};
  if (ending == Op::give_back) vacant_slots_.push_back(held.slot);
}

[[gnu::always_inline]] inline uint32_t TraceBuilder::number_stream(const RawId& stream) {
  return stream.number == 0 && stream.text.empty() ? 0 : streams_.intern(intern_id(stream));
}

uint64_t TraceBuilder::intern_id(const RawId& id) {
  return id.text.empty() && id.number < kTextId ? id.number : intern_text_id(id);
}

[[gnu::noinline]] uint64_t TraceBuilder::intern_text_id(const RawId& id) {
  return kTextId + (id.text.empty() ? trace_.text_ids.intern(std::to_string(id.number))
                                    : trace_.text_ids.intern(id.text));
}

[[gnu::always_inline]] inline uint32_t TraceBuilder::intern_label(std::string_view text) {
  if (text.empty()) return 0;
  return is_ascii(text) ? trace_.labels.intern(text) : trace_.labels.intern(compose(text));
}

void TraceBuilder::warn(uint64_t line, std::string_view text) {
  trace_.warnings.push_back(fmt::format("{}{}: {}", printable(trace_.path),
                                        line == 0 ? "" : fmt::format(":{}", line), text));
}

/// A converted trace has its caveats in its header, perhaps in another release's words.
void TraceBuilder::gather_caveats() {
  read_meta(trace_);
  const std::vector<Caveat> carried = trace_.caveats;
  std::ranges::copy_if(find_blind_spots(trace_), std::back_inserter(trace_.caveats),
                       [&](const Caveat& found) {
                         return std::ranges::count(carried, found.kind, &Caveat::kind) == 0;
                       });
  std::ranges::move(stated_, std::back_inserter(trace_.caveats));
}

Trace TraceBuilder::finish() && {
  trace_.closed_by_reader = options_.close_recording && recording_ && !ended_;
  if (trace_.closed_by_reader) add({.op = RawOp::end}, 0);
  trace_.cut_short = recording_ && !ended_;
  if (trace_.cut_short) {
    warn(0, fmt::format("the recording was cut short: it has no 'end'. Using its {}",
                        format_counted(trace_.event_count, "whole event")));
  }
  if (trace_.skipped_returns + trace_.implied_returns > 0) {
    warn(0, fmt::format("skipped {} and implied {}",
                        format_counted(trace_.skipped_returns, "stray return"),
                        format_counted(trace_.implied_returns, "missing return")));
  }
  if (trace_.undersized_images > 0) {
    warn(0,
         fmt::format("{} with a 'size' below their texels' bytes; the size counts as what is live",
                     format_counted(trace_.undersized_images, "image")));
  }
  if (const auto unknown = trace_.uncounted.find("unknown_memory");
      unknown != trace_.uncounted.end()) {
    warn(0, format_counted(unknown->second, "resource") +
                " left out: their memory was allocated before the capture began");
  }
  if (const uint64_t count = trace_.refusal_count(); count > 0)
    warn(0, format_counted(count, "request") + " left out: the recorded run was out of memory");
  if (!options_.dims.empty() && has_lines_) warn(0, "--dim has no effect: this is no ONNX model");
  const bool has_rows = options_.lifetimes != nullptr && !options_.lifetimes->rows.empty();
  if (trace_.requests.empty() && !has_rows) warn(0, "the trace has no requests");
  numberer_.finish(trace_);
  if (trace_.refused && blocks_at_refusal_)
    trace_.refused->held = survey_addresses(trace_, trace_.refused->step, *blocks_at_refusal_);
  keep_best_marks();
  infer_intents(trace_, never_mapped_, options_.assume_memory);
  if (recording_ && !trace_.reservations.empty()) tag_from_stacks(trace_);
  read_torch_history();
  gather_caveats();
  return std::move(trace_);
}

}  // namespace vkpool
