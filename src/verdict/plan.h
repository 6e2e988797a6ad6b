#pragma once

#include <memory>
#include <optional>
#include <string>

#include "analysis/run.h"
#include "plan/plan.h"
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
  /// The bytes that are already live when the phase starts, and so are not in its plan.
  uint64_t earlier_bytes = 0;
  std::optional<uint64_t> capacity;
  /// True if the plan was made elsewhere, and vkpool only checked it.
  bool only_checked = false;
  std::optional<std::string> fault;
  /// "time_limit", "steps" or "interrupt"; empty if the search ended by itself.
  std::string stopped_by;
  double seconds = 0;
  std::optional<Greedy> greedy;
  /// The charts are filled in only for a page.
  RunReport charts;

  Verdict verdict() const;
  bool passed() const { return verdict() == Verdict::ok || verdict() == Verdict::fits; }
  /// The verdict in words.
  std::string message() const;
};

}  // namespace vkpool
