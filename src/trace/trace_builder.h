#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

#include "trace/limits.h"
#include "trace/raw_event.h"
#include "trace/trace.h"

namespace vkpool {

/// Turns events into a Trace: pairs returns with allocs, numbers slots, and interns the rest.
class TraceBuilder {
 public:
  TraceBuilder(std::string path, bool lenient, const TraceLimits& limits);

  void set_name(std::string_view name);
  /// The trace is whole only if an `end` event comes.
  void set_recording() { recording_ = true; }
  bool recording() const { return recording_; }
  bool ended() const { return ended_; }
  uint32_t event_count() const { return trace_.event_count; }
  const TraceLimits& limits() const { return limits_; }

  /// Throws an InputError that names the cause; the reader adds the place.
  void add(const RawEvent& event, uint64_t line);
  void warn(uint64_t line, std::string_view text);
  Trace finish() &&;

 private:
  struct Held {
    /// `kNone` for a request of zero bytes.
    uint32_t slot = kNone;
    uint32_t subject = 0;
    uint32_t line = 0;
  };
  using HeldById = absl::flat_hash_map<uint64_t, Held>;

  void add_request(const RawEvent& event, uint32_t line);
  void add_reservation(const RawEvent& event, uint32_t line);
  void add_phase(std::string_view name);
  /// The entry for an id that starts here, after ending an earlier holder if that is allowed.
  Held& open(HeldById& held, uint64_t id, Op ending, uint32_t line);
  void close(HeldById& held, uint64_t id, Op ending);
  void emit_ending(const Held& held, Op ending);
  RequestSpec make_spec(const RawEvent& event);
  uint64_t intern_id(const RawId& id);
  uint32_t intern_label(std::string_view text);

  Trace trace_;
  bool lenient_;
  TraceLimits limits_;
  bool recording_ = false;
  bool ended_ = false;
  uint64_t requested_bytes_ = 0;
  uint64_t reserved_bytes_ = 0;
  uint64_t undersized_images_ = 0;
  HeldById live_;
  HeldById reserved_;
  std::vector<uint32_t> vacant_slots_;
  Interner<RequestSpec> specs_;
  Interner<uint64_t> streams_;
};

}  // namespace vkpool
