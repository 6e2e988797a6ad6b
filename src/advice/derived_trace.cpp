#include "advice/derived_trace.h"

namespace vkpool {

DerivedTrace::DerivedTrace(const Trace& source, size_t steps) {
  trace_.name = source.name;
  trace_.labels.intern("");
  trace_.specs = source.specs;
  trace_.shapes = source.shapes.copy();
  trace_.images = source.images.copy();
  for (size_t step = 0; step < steps; ++step) {
    const Event& event = source.events[step];
    if (event.op == Op::alloc) request(source.requests[event.subject].spec);
    if (event.op == Op::give_back) give_back(event.subject);
    copy_signal(event);
  }
}

uint32_t DerivedTrace::add_spec(const RequestSpec& spec) {
  trace_.specs.push_back(spec);
  return static_cast<uint32_t>(trace_.specs.size() - 1);
}

uint32_t DerivedTrace::request(uint32_t spec) {
  const auto number = static_cast<uint32_t>(trace_.requests.size());
  trace_.requests.append() = {.id = number, .spec = spec};
  if (vacant_slots_.empty()) vacant_slots_.push_back(trace_.slot_count++);
  add_event(Op::alloc, slot_by_request_.emplace_back(vacant_slots_.back()), number);
  vacant_slots_.pop_back();
  return number;
}

void DerivedTrace::give_back(uint32_t request) {
  add_event(Op::give_back, vacant_slots_.emplace_back(slot_by_request_[request]), request);
}

void DerivedTrace::add_event(Op op, uint32_t slot, uint32_t subject) {
  trace_.events.append() = {trace_.event_count++, slot, subject, op};
}

}  // namespace vkpool
