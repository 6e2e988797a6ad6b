#include "analysis/trace_index.h"

#include <tuple>

namespace vkpool {

TraceIndex::TraceIndex(const Trace& trace) : trace_(trace), lives_(trace.requests.size()) {
  Interner<std::tuple<uint64_t, uint32_t, uint32_t, DType>> shapes;
  for (const RequestSpec& spec : trace.specs) {
    const DType dtype = spec.shape == kNone ? DType::u8 : spec.dtype;
    const uint32_t shape = shapes.intern({spec.bytes, spec.shape, spec.image, dtype});
    if (shape == spec_by_shape_.size()) {
      spec_by_shape_.push_back(static_cast<uint32_t>(shape_by_spec_.size()));
    }
    shape_by_spec_.push_back(shape);
  }

  uint64_t live = 0;
  for (const Event& event : trace.events) {
    if (event.op == Op::alloc) {
      lives_[event.subject].born = event.index;
      live += bytes(event.subject);
      if (live > peak_bytes_) {
        peak_bytes_ = live;
        peak_event_ = event.index;
      }
    } else if (event.op == Op::give_back) {
      lives_[event.subject].returned = event.index;
      live -= bytes(event.subject);
    }
  }
}

uint32_t TraceIndex::requests_by(uint32_t event) const {
  return static_cast<uint32_t>(std::ranges::upper_bound(lives_, event, {}, &Life::born) -
                               lives_.begin());
}

uint32_t TraceIndex::phase_at(uint32_t event) const {
  const auto next = std::ranges::upper_bound(trace_.phases, event, {}, &Phase::first_event);
  return std::max(static_cast<uint32_t>(next - trace_.phases.begin()), 1U) - 1;
}

std::string TraceIndex::tag_name(uint32_t tag) const {
  return tag == 0 ? kNoTag : trace_.labels[tag];
}

std::string TraceIndex::shape_name(uint32_t shape) const {
  return trace_.describe(trace_.specs[spec_by_shape_[shape]]);
}

std::string TraceIndex::phase_name(uint32_t phase) const {
  const uint32_t name = phase < phase_count() ? trace_.phases[phase].name : 0;
  return name == 0 ? "(phase " + std::to_string(phase) + ")" : trace_.labels[name];
}

}  // namespace vkpool
