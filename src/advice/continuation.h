#pragma once

#include <vector>

#include "analysis/growth.h"
#include "core/result.h"
#include "vkpool/policy.h"

namespace vkpool {

/// Returns the caveat for a trace whose sizes grow. `growing` must not be empty.
Caveat growth_caveat(const TraceIndex& index, const std::vector<Growth>& growing);

/// A trace up to the end of its main run of growth, and then that run over and over, with the
/// growing sizes carried on in a straight line.
class Continuation {
 public:
  /// `growing` must not be empty.
  Continuation(const TraceIndex& index, const std::vector<Growth>& growing);

  const Trace& trace() const { return trace_; }
  /// Replays on the ideal device with no budget. `original` is the policy's result on the trace
  /// itself, and the device has sparse binding only if that used it.
  LongerRun run(const PolicyFactory& policy, const Result& original) const;

 private:
  Trace trace_;
  uint64_t times_ = 1;
  uint64_t peak_live_bytes_ = 0;
};

}  // namespace vkpool
