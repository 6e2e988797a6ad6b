#include "what_if/usage.h"

#include <algorithm>

namespace vkpool {

Usage::Usage(const Trace& trace) : spans_(trace.uses.empty() ? 0 : trace.requests.size()) {
  uint32_t number = 0;
  for (const Use& use : trace.uses) {
    if (!use.together) operations_.push_back({.first_use = number, .first_event = use.index});
    operations_.back().end_use = ++number;
    operations_.back().last_event = use.index;
    Span& span = spans_[use.request];
    if (span.last != kNone) {
      span.longest_pause =
          std::max(span.longest_pause, use.index - operations_[span.last].last_event);
    }
    span.last = static_cast<uint32_t>(operations_.size() - 1);
    if (span.first == kNone) span.first = span.last;
  }
}

}  // namespace vkpool
