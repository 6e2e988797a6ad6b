#pragma once

#include <cstdint>
#include <vector>

#include "trace/trace.h"

namespace vkpool {

/// Builds a trace that starts with another trace's events and then adds its own. It has no labels.
class DerivedTrace {
 public:
  /// The first `steps` events of `source` are taken, and its requests keep their numbers.
  DerivedTrace(const Trace& source, size_t steps);

  /// Returns the new spec's number.
  uint32_t add_spec(const RequestSpec& spec);
  /// Returns the new request's number.
  uint32_t request(uint32_t spec);
  void give_back(uint32_t request);
  /// Adds a `clear` or a `mark`, and ignores other kinds of event.
  void copy_signal(const Event& event) {
    if (event.op == Op::clear || event.op == Op::mark) add_event(event.op);
  }

  Trace finish() && { return std::move(trace_); }

 private:
  void add_event(Op op, uint32_t slot = 0, uint32_t subject = 0);

  Trace trace_;
  std::vector<uint32_t> slot_by_request_;
  std::vector<uint32_t> vacant_slots_;
};

}  // namespace vkpool
