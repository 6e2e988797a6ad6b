#include "engine/recorded.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "core/units.h"

namespace vkpool {
namespace {

class RecordedRun {
 public:
  RecordedRun(const Trace& trace, const ReplayOptions& options)
      : trace_(trace),
        options_(options),
        first_steady_(trace.first_steady_request(options.warmup)) {}

  Result run() && {
    for (const Event& event : trace_.events) {
      if (options_.log != nullptr) ++options_.log->steps;
      if (event.op == Op::alloc) serve(event.subject);
      if (event.op == Op::give_back) {
        figures_.final_live_bytes -= trace_.spec_of(event.subject).bytes;
        --figures_.final_live_requests;
      }
      if ((event.op == Op::reserve || event.op == Op::release) && !change(event)) break;
    }
    result_.placed = false;
    return std::move(result_);
  }

 private:
  /// Memory is taken just before the request that needs it is recorded.
  void serve(uint32_t request) {
    const uint64_t missed = std::exchange(just_reserved_, false) ? 1 : 0;
    const uint64_t steady = request >= first_steady_ ? 1 : 0;
    ++figures_.requests;
    ++figures_.final_live_requests;
    figures_.allocations += missed;
    figures_.steady_requests += steady;
    figures_.steady_allocations += steady * missed;
    figures_.requested_bytes += trace_.spec_of(request).bytes;
    figures_.final_live_bytes += trace_.spec_of(request).bytes;
    figures_.peak_live_bytes = std::max(figures_.peak_live_bytes, figures_.final_live_bytes);
  }

  bool change(const Event& event) {
    const uint64_t size = trace_.reservations[event.subject];
    const bool acquired = event.op == Op::reserve;
    uint64_t& reserved = figures_.final_reserved_bytes;
    if (const uint64_t budget = options_.budget.value_or(kUnlimited);
        acquired && size > budget - reserved) {
      result_.failure = {
          Status::out_of_memory,
          fmt::format(
              "the program took {} more, which does not fit the budget of {}, with {} reserved",
              format_exact_size(size), format_exact_size(budget), format_exact_size(reserved)),
          "budget"};
      result_.failed_event = event.index;
      return false;
    }
    if (options_.log != nullptr)
      options_.log->changes.push_back(
          {size, options_.log->steps - 1, event.subject, kNone, acquired});
    reserved = acquired ? reserved + size : reserved - size;
    blocks_ = acquired ? blocks_ + 1 : blocks_ - 1;
    if (!acquired) return true;
    just_reserved_ = true;
    figures_.allocated_bytes += size;
    figures_.peak_device_allocations = std::max(figures_.peak_device_allocations, blocks_);
    if (reserved > figures_.peak_reserved_bytes)
      std::tie(figures_.peak_reserved_bytes, figures_.peak_reserved_event) =
          std::pair(reserved, event.index);
    return true;
  }

  const Trace& trace_;
  const ReplayOptions& options_;
  uint32_t first_steady_;
  Result result_;
  Figures& figures_ = result_.figures;
  uint64_t blocks_ = 0;
  bool just_reserved_ = false;
};

}  // namespace

Result replay_recorded(const Trace& trace, const ReplayOptions& options) {
  if (trace.reservations.empty()) {
    fail(
        "{} has no reserve or release events, which -p recorded reads; `vkpool record`, PyTorch "
        "snapshots, GFXReconstruct captures and VMA dumps have them",
        printable(trace.path));
  }
  Result result = RecordedRun(trace, options).run();
  describe_run_in(result, trace, options);
  return result;
}

}  // namespace vkpool
