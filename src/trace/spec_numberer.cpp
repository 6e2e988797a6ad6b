#include "trace/spec_numberer.h"

#include <array>

namespace vkpool {

void SpecNumberer::add(Trace& trace, const RequestSpec& spec, const RawEvent& event) {
  RequestSpec& waiting = waiting_.emplace_back(spec);
  if (const auto shape = shape_of(event)) {
    waiting.shape = static_cast<uint32_t>(shape->size());
    for (const uint64_t side : *shape) sides_.push_back(side);
  }
  if (waiting_.size() == kMostInternedTogether) number_waiting(trace);
}

void SpecNumberer::add_empty(Trace& trace, const RawEvent& event) {
  const auto shape = shape_of(event);
  if (!shape) return;
  // Shapes are numbered in the order of the file, and fingerprints depend on that.
  number_waiting(trace);
  trace.shapes.intern(*shape, make_shape);
}

void SpecNumberer::finish(Trace& trace) {
  number_waiting(trace);
  trace.specs = std::move(specs_).release();
}

void SpecNumberer::number_waiting(Trace& trace) {
  const uint64_t* side = sides_.data();
  for (const RequestSpec& spec : waiting_) {
    if (spec.shape == kNone) continue;
    shapes_.emplace_back(side, spec.shape);
    side += spec.shape;
  }
  std::array<uint32_t, kMostInternedTogether> numbers{};
  trace.shapes.intern_together(shapes_, numbers, make_shape);
  const uint32_t* number = numbers.data();
  for (RequestSpec& spec : waiting_) {
    if (spec.shape != kNone) spec.shape = *number++;
  }

  specs_.intern_together(waiting_, numbers, std::identity());
  const size_t first = trace.requests.size() - waiting_.size();
  for (size_t each = 0; each < waiting_.size(); ++each)
    trace.requests[first + each].spec = numbers[each];
  waiting_.clear();
  sides_.clear();
  shapes_.clear();
}

}  // namespace vkpool
