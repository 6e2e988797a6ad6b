#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/arithmetic.h"
#include "core/caveat.h"
#include "vkpool/figures.h"
#include "vkpool/status.h"

// What a replay measured. docs/figures.md defines each figure.

namespace vkpool {

/// Unlike a refusal, nothing may be tried after it.
inline bool is_fatal(Status status) {
  return status == Status::corrupt || status == Status::device_lost;
}

struct HandleCounts {
  uint64_t hits = 0;
  uint64_t misses = 0;
};

struct ContentCounts {
  uint64_t filled_bytes = 0;
  uint64_t verified_requests = 0;
  uint64_t verified_bytes = 0;
  /// Images that the device has no way to fill or to verify.
  uint64_t unfilled_requests = 0;
  uint64_t unverified_requests = 0;
};

struct DriverCall {
  std::string name;
  uint64_t count = 0;
  double seconds = 0;
};

/// VK_EXT_memory_budget's estimates for one heap, which cover the whole process.
struct HeapBudget {
  uint64_t budget_bytes = 0;
  uint64_t peak_usage_bytes = 0;
};

struct DriverReport {
  std::vector<DriverCall> calls;
  /// Spent on memory and handles.
  double seconds = 0;
  /// Spent on recording and running fills and checks, where pages are first touched.
  double work_seconds = 0;
  uint64_t peak_host_bytes = 0;
  uint64_t host_allocations = 0;
  /// Empty without the extension.
  std::vector<HeapBudget> budgets;
  bool validated = false;
  uint64_t validation_count = 0;
  /// The first few.
  std::vector<std::string> validation_messages;
};

/// For a policy that knew every lifetime beforehand.
struct PlanFigures {
  uint64_t lower_bound_bytes = 0;
  bool optimal = false;
  double plan_seconds = 0;
  /// Spent on memory and handles before the first request.
  double setup_seconds = 0;
};

/// A replay of the trace's start, and then of its growth carried on.
struct LongerRun {
  /// If not, the policy failed or grew past all reason, and the figures stop there.
  bool finished = false;
  uint64_t requests = 0;
  uint64_t allocations = 0;
  uint64_t allocated_bytes = 0;
  uint64_t peak_live_bytes = 0;
  uint64_t peak_reserved_bytes = 0;
  /// How many times as long the sizes grow as in the trace.
  uint64_t times = 0;
};

/// One policy on one trace and device. After a failure the figures cover the events before it.
struct Result {
  std::string trace;
  std::string policy;
  std::string device;

  std::optional<Failure> failure;
  uint32_t failed_event = 0;
  Figures figures;
  /// False for the traced program's own allocator, which has no `available` or `at_peak`.
  bool placed = true;
  uint64_t empty_requests = 0;
  uint64_t skipped_returns = 0;
  uint64_t implied_returns = 0;
  bool cut_short = false;
  /// Of the whole trace, whereas the figures stop at a failure.
  uint64_t trace_requests = 0;
  /// The trace's own, and those that follow from the device.
  std::vector<Caveat> caveats;

  std::optional<uint64_t> budget_bytes;
  /// Requests that went to another heap, because the one that they preferred was full.
  uint64_t fallback_requests = 0;
  /// The most of their bytes that were live at once.
  uint64_t spilled_bytes = 0;
  /// The simulated device had to guess what the driver requires.
  bool estimate = false;
  std::string policy_version;
  bool checked = true;
  bool verified = false;
  bool half_precision = false;
  /// With half precision: the footprint at full precision, if that run finished.
  std::optional<uint64_t> full_precision_peak_bytes;

  /// Only in a comparison, on a trace whose sizes grow.
  std::optional<LongerRun> longer_run;
  std::optional<PlanFigures> plan;
  std::optional<HandleCounts> handles;
  ContentCounts contents;
  std::optional<DriverReport> driver;
  /// Each limit given on the command line that this result breaks.
  std::vector<std::string> broken_limits;

  double seconds = 0;
  double policy_seconds = 0;

  Status status() const { return failure ? failure->status : Status::ok; }
  /// What the heap, or the budget if that is tighter, had left at the peak. Nothing without either.
  std::optional<uint64_t> headroom(size_t heap) const {
    const HeapUse& use = figures.heaps[heap];
    if (use.size == UINT64_MAX && !budget_bytes) return std::nullopt;
    const uint64_t budget = budget_bytes.value_or(UINT64_MAX);
    return std::min(use.size - std::min(use.size, use.peak_reserved_bytes),
                    budget - std::min(budget, figures.peak_reserved_bytes));
  }
  /// Only `recorded` can pass a heap's size, because it took its memory from another device.
  std::optional<size_t> overfull_heap() const {
    for (size_t heap = 0; heap < figures.heaps.size(); ++heap) {
      if (figures.heaps[heap].peak_reserved_bytes > figures.heaps[heap].size) return heap;
    }
    return std::nullopt;
  }
  /// Every request got memory in the heap that it wanted.
  bool fits() const { return !failure && fallback_requests == 0 && !overfull_heap(); }
  uint64_t validation_count() const { return driver ? driver->validation_count : 0; }
  /// Something went wrong other than memory being short, which fails any command.
  bool untrustworthy() const { return is_fatal(status()) || validation_count() > 0; }
};

}  // namespace vkpool
