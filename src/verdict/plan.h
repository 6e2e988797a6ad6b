#pragma once

#include <memory>
#include <optional>
#include <string>

#include "analysis/run.h"
#include "plan/plan.h"
#include "trace/phase.h"
#include "trace/trace.h"

namespace vkpool {

struct PlanReport {
  enum class Verdict : uint8_t { ok, fits, impossible, not_found, too_large, illegal };

  struct Greedy {
    uint64_t size = 0;
    double seconds = 0;
  };

  std::string name;
  Plan plan;
  /// This is null for a file of lifetimes. Otherwise the trace's requests are the plan's buffers.
  std::shared_ptr<const Trace> trace;
  DeviceInfo device;
  std::optional<std::string> phase;
  OutsidePhase outside;
  /// True if the requests that outlive the phase are not in its plan.
  bool transient = false;
  /// This is set for a model, whose initializers are not in its plan.
  std::optional<uint64_t> initializer_bytes;
  std::optional<uint64_t> capacity;
  /// True if the plan was made elsewhere, and vkpool only checked it.
  bool only_checked = false;
  std::optional<std::string> fault;
  /// "time_limit", "steps" or "interrupt"; empty if the search ended by itself.
  std::string stopped_by;
  double seconds = 0;
  std::optional<Greedy> greedy;
  /// This is set only for a page.
  std::shared_ptr<const PageView> page;

  Verdict verdict() const;
  bool passed() const { return verdict() == Verdict::ok || verdict() == Verdict::fits; }
  /// The verdict in words.
  std::string message() const;
  /// The trace's own caveats, and one for what outlives the phase in the arena.
  std::vector<Caveat> caveats() const;
  /// Returns the bytes that were requested. The buffer's `size` may be larger.
  uint64_t requested_bytes(uint32_t buffer) const {
    return trace != nullptr ? trace->spec_of(buffer).bytes : plan.buffers[buffer].size;
  }
  /// Whether something after the planned phase still needs the buffer.
  bool outlives_phase(const Buffer& buffer) const {
    return (phase || initializer_bytes) && trace != nullptr && buffer.upper == trace->event_count;
  }
};

}  // namespace vkpool
