#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/arithmetic.h"
#include "core/caveat.h"
#include "core/torch_history.h"
#include "vkpool/figures.h"
#include "vkpool/status.h"

// What a replay measured. docs/figures.md defines each figure.

namespace vkpool {

/// A fatal status ends the run, whereas a refused request may be tried again.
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
  /// The time spent on memory and handles.
  double seconds = 0;
  /// The time spent recording and running fills and checks, where pages are first touched.
  double work_seconds = 0;
  uint64_t peak_host_bytes = 0;
  uint64_t host_allocations = 0;
  /// This is empty without VK_EXT_memory_budget.
  std::vector<HeapBudget> budgets;
  bool validated = false;
  uint64_t validation_count = 0;
  /// Only the first few messages are kept.
  std::vector<std::string> validation_messages;
};

/// The figures of a policy that knew every lifetime beforehand.
struct PlanFigures {
  uint64_t lower_bound_bytes = 0;
  bool optimal = false;
  double plan_seconds = 0;
  /// The time spent on memory and handles before the first request.
  double setup_seconds = 0;
};

/// How far a policy that asked for sparse binding could have it.
struct SparseUse {
  bool on_device = false;
  /// The requests that a view could serve, and those that had to get ordinary placements.
  uint64_t stitchable_requests = 0;
  uint64_t ordinary_requests = 0;
  /// Says why the last view was refused. It is empty if none was.
  std::string refused_view{};
};

/// A replay of the trace's start, and then of its growth carried on.
struct LongerRun {
  /// False if the policy failed or grew unreasonably large, in which case the figures stop there.
  bool finished = false;
  uint64_t requests = 0;
  uint64_t allocations = 0;
  uint64_t allocated_bytes = 0;
  uint64_t peak_live_bytes = 0;
  uint64_t peak_reserved_bytes = 0;
  /// The sizes grow for this many times as long as they do in the trace.
  uint64_t times = 0;
  uint64_t binds = 0;
};

/// A setting of PyTorch's allocator that was tried on a trace.
struct TorchTrial {
  /// As for `-p`.
  std::string policy;
  /// The value of PYTORCH_ALLOC_CONF, with the program's other settings.
  std::string conf;
  uint64_t peak_reserved_bytes = 0;
  bool finished = false;
};

/// One policy on one trace and device. After a failure the figures cover the events before it.
struct Result {
  std::string trace;
  std::string policy;
  std::string device;

  std::optional<Failure> failure;
  uint32_t failed_event = 0;
  Figures figures;
  BindFigures binds;
  /// This is set only if the policy asked for sparse binding.
  std::optional<SparseUse> sparse;
  /// False for the traced program's own allocator, which has no `available` or `at_peak`.
  bool placed = true;
  uint64_t empty_requests = 0;
  uint64_t skipped_returns = 0;
  uint64_t implied_returns = 0;
  bool cut_short = false;
  /// Counts the whole trace, whereas `figures` stops at a failure.
  uint64_t trace_requests = 0;
  /// The trace's own caveats, and those that follow from the device.
  std::vector<Caveat> caveats;

  std::optional<uint64_t> budget_bytes;
  /// Requests that went to another heap, because the one that they preferred was full.
  uint64_t fallback_requests = 0;
  /// The most bytes of such requests that were live at once.
  uint64_t spilled_bytes = 0;
  /// The most bytes live at once in lazily allocated memory. They are in no other figure.
  uint64_t lazy_bytes = 0;
  /// An estimate for the program's swapchains, which are in no other figure.
  std::optional<uint64_t> swapchain_bytes;
  /// The value of --assume-memory, if it was given.
  std::string assumed_memory;
  /// True if the simulated device had to guess what the driver requires.
  bool estimate = false;
  std::string policy_version;
  bool checked = true;
  bool verified = false;
  bool half_precision = false;
  /// With half precision: the footprint at full precision, if that run finished.
  std::optional<uint64_t> full_precision_peak_bytes;

  /// This is set only in a comparison, on a trace whose sizes grow.
  std::optional<LongerRun> longer_run;
  /// This is set for every policy on a PyTorch snapshot.
  std::optional<ModelCheck> model_check;
  /// These are set only in a comparison, for the model of PyTorch on a PyTorch trace.
  std::vector<TorchTrial> torch_trials;
  std::optional<PlanFigures> plan;
  std::optional<HandleCounts> handles;
  ContentCounts contents;
  std::optional<DriverReport> driver;
  /// Each limit given on the command line that this result breaks.
  std::vector<std::string> broken_limits;

  double seconds = 0;
  double policy_seconds = 0;

  Status status() const { return failure ? failure->status : Status::ok; }
  /// Returns true if the figures depend on sparse binding, even if the policy never had to bind.
  bool uses_sparse() const { return sparse && sparse->stitchable_requests > 0; }
  double bind_rate() const { return fraction(binds.binds, figures.requests); }
  std::optional<double> steady_bind_rate() const {
    if (figures.steady_requests == 0) return std::nullopt;
    return fraction(binds.steady_binds, figures.steady_requests);
  }
  /// Returns the room left at the peak in the heap, or in the budget if that is tighter. Returns
  /// std::nullopt if both are unlimited.
  std::optional<uint64_t> headroom(size_t heap) const {
    const HeapUse& use = figures.heaps[heap];
    if (use.size == UINT64_MAX && !budget_bytes) return std::nullopt;
    const uint64_t budget = budget_bytes.value_or(UINT64_MAX);
    return std::min(use.size - std::min(use.size, use.peak_reserved_bytes),
                    budget - std::min(budget, figures.peak_reserved_bytes));
  }
  /// Only `recorded` can exceed a heap's size, because it took its memory from another device.
  std::optional<size_t> overfull_heap() const {
    for (size_t heap = 0; heap < figures.heaps.size(); ++heap) {
      if (figures.heaps[heap].peak_reserved_bytes > figures.heaps[heap].size) return heap;
    }
    return std::nullopt;
  }
  /// Returns true if every request got memory in the heap that it wanted.
  bool fits() const { return !failure && fallback_requests == 0 && !overfull_heap(); }
  uint64_t validation_count() const { return driver ? driver->validation_count : 0; }
  /// Returns true after a fatal status or a validation message. Either fails any command.
  bool untrustworthy() const { return is_fatal(status()) || validation_count() > 0; }
};

}  // namespace vkpool
