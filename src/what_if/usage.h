#pragma once

#include <cstdint>
#include <vector>

#include "trace/trace.h"

namespace vkpool {

/// The uses that one kernel, operator or pass makes together.
struct Operation {
  /// A range of the trace's `uses`.
  uint32_t first_use = 0;
  uint32_t end_use = 0;
  /// The indices of its first and last event.
  uint32_t first_event = 0;
  uint32_t last_event = 0;
};

/// Says when each request is really needed.
class Usage {
 public:
  explicit Usage(const Trace& trace);

  bool empty() const { return operations_.empty(); }
  const std::vector<Operation>& operations() const { return operations_; }

  /// Both return null for a request that is never used.
  const Operation* first(uint32_t request) const {
    return is_used(request) ? &operations_[spans_[request].first] : nullptr;
  }
  const Operation* last(uint32_t request) const {
    return is_used(request) ? &operations_[spans_[request].last] : nullptr;
  }
  bool is_used(uint32_t request) const { return !empty() && spans_[request].first != kNone; }
  /// The most events between two uses of a used request.
  uint32_t longest_pause(uint32_t request) const { return spans_[request].longest_pause; }

 private:
  struct Span {
    uint32_t first = kNone;
    uint32_t last = kNone;
    uint32_t longest_pause = 0;
  };

  std::vector<Operation> operations_;
  std::vector<Span> spans_;
};

}  // namespace vkpool
