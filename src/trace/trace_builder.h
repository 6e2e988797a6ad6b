#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

#include "trace/load.h"
#include "trace/phase_marker.h"
#include "trace/raw_event.h"
#include "trace/spec_numberer.h"
#include "trace/trace.h"

namespace vkpool {

/// Turns events into a Trace: pairs returns with allocs, numbers slots, and interns the rest.
class TraceBuilder {
 public:
  TraceBuilder(std::string path, const LoadOptions& options);

  void set_name(std::string_view name);
  /// `json` is the value as JSON text.
  void set_meta(std::string_view key, std::string json) {
    trace_.meta[std::string(key)] = std::move(json);
  }
  /// Foreign captures often start mid-run, so they are read leniently.
  void begin_foreign(std::string_view title);
  /// Marks the trace as a recording, which is complete only if it has an `end` event.
  void set_recording() { recording_ = true; }
  /// The events come from a converter, whose lines are not those of the user's file.
  void forget_lines() { has_lines_ = false; }
  const std::string& path() const { return trace_.path; }
  bool recording() const { return recording_; }
  bool ended() const { return ended_; }
  uint32_t event_count() const { return trace_.event_count; }
  const LoadOptions& options() const { return options_; }
  const TraceLimits& limits() const { return options_.limits; }
  bool is_copied() const { return options_.copy != nullptr; }

  /// Throws an InputError that names the cause; the reader adds the place.
  void add(const RawEvent& event, uint64_t line);
  /// Notes a request that the program did not get. It is no event, and takes no index.
  RefusedRequest& refuse(const RawEvent& event);
  /// Adds a caveat that an importer knows of and that the events do not show.
  void add_caveat(Caveat caveat) { stated_.push_back(std::move(caveat)); }
  /// For a trace whose ids are addresses: what its allocator held at the last refusal. Empty if
  /// that is not known.
  void set_blocks_at_refusal(std::vector<AddressRange> blocks) {
    blocks_at_refusal_ = std::move(blocks);
  }
  void warn(uint64_t line, std::string_view text);
  Trace finish() &&;

 private:
  struct Held {
    /// This is `kNone` for a request of zero bytes.
    uint32_t slot = kNone;
    uint32_t subject = 0;
    uint32_t line = 0;
  };
  using HeldById = absl::flat_hash_map<uint64_t, Held>;

  void add_request(const RawEvent& event, uint32_t line);
  void add_reservation(const RawEvent& event, uint32_t line);
  /// Returns the live request that the event is about, or `kNone`.
  uint32_t request_of(const RawEvent& event, std::string_view op);
  /// It makes its own copy of the event, because `together` may change.
  void add_use(const RawEvent& event);
  void retag(const RawEvent& event);
  void set_owner(uint32_t request, const RawEvent& event);
  void read_torch_history();
  void add_uncounted(const RawEvent& event);
  void add_mark(const RawEvent& event);
  void keep_best_marks();
  void add_phase(std::string_view name);
  /// The entry for an id that starts here, after ending an earlier holder if that is allowed.
  Held& open(HeldById& held, const RawId& raw_id, Op ending, uint32_t line);
  /// Returns false if the id was not held, and the event was skipped.
  bool close(HeldById& held, uint64_t id, Op ending);
  void emit_ending(const Held& held, Op ending);
  void gather_caveats();
  uint32_t number_stream(const RawId& stream);
  uint64_t intern_id(const RawId& id);
  uint64_t intern_text_id(const RawId& id);
  uint32_t intern_label(std::string_view text);

  Trace trace_;
  bool lenient_;
  LoadOptions options_;
  bool recording_ = false;
  bool has_lines_ = true;
  bool ended_ = false;
  bool operation_has_use_ = false;
  uint64_t requested_bytes_ = 0;
  uint64_t reserved_bytes_ = 0;
  HeldById live_;
  HeldById reserved_;
  std::vector<uint32_t> vacant_slots_;
  SpecNumberer numberer_;
  Interner<uint64_t> streams_;
  std::vector<Caveat> stated_;
  /// The id and the stream of each reservation.
  std::vector<std::pair<uint64_t, uint64_t>> reserved_places_;
  MarkChoice mark_choice_;
  /// These two are indexed by phase and by request, and end with the last one that has a value.
  std::vector<std::optional<MarkSource>> mark_sources_;
  std::vector<bool> never_mapped_;
  std::optional<std::vector<AddressRange>> blocks_at_refusal_;
};

}  // namespace vkpool
