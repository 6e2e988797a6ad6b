#include "engine/recorded.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "core/units.h"
#include "core/vulkan_flags.h"
#include "device/memory_type.h"
#include "engine/counting.h"

namespace vkpool {
namespace {

/// Puts the program's own blocks into the heaps of a device that it may never have run on.
class RecordedHeaps {
 public:
  /// A reserve names no memory type, so it goes with the request that it was taken for.
  RecordedHeaps(const Trace& trace, const DeviceInfo& device, Result& result)
      : device_(device),
        unified_memory_(has_unified_memory(device)),
        result_(result),
        held_(device.heaps.size()) {
    size_t reservations = 0;
    const RequestSpec* spec = nullptr;
    for (const Event& event : trace.events) {
      reservations += event.op == Op::reserve ? 1 : 0;
      if (event.op == Op::alloc) spec = &trace.spec_of(event.subject);
      if (event.op == Op::alloc) blocks_.resize(reservations, {spec});
    }
    blocks_.resize(reservations, {spec});
    for (const MemoryHeap& heap : device.heaps) result.figures.heaps.push_back({heap.size});
  }

  bool is_lazy(const RequestSpec* spec) const {
    if (spec == nullptr || spec->image == kNone ||
        ((spec->memory | spec->prefer) & memory_flag::kLazilyAllocated) == 0)
      return false;
    const Outcome<uint32_t> type = first_type(*spec);
    return type && vkpool::is_lazy(device_.types[*type]);
  }
  bool is_lazy(uint32_t reservation) const { return is_lazy(blocks_[reservation].spec); }

  void reserve(uint32_t reservation, uint64_t size) {
    Reservation& block = blocks_[reservation];
    if (block.spec != nullptr) choose_heap(block, *block.spec, size);
    uint64_t& peak = result_.figures.heaps[block.heap].peak_reserved_bytes;
    peak = std::max(peak, held_[block.heap] += size);
    if (!block.spilled) return;
    ++result_.fallback_requests;
    result_.spilled_bytes = std::max(result_.spilled_bytes, spilled_ += size);
  }

  void release(uint32_t reservation, uint64_t size) {
    held_[blocks_[reservation].heap] -= size;
    spilled_ -= blocks_[reservation].spilled ? size : 0;
  }

 private:
  struct Reservation {
    const RequestSpec* spec = nullptr;
    uint32_t heap = 0;
    bool spilled = false;
  };

  Outcome<uint32_t> first_type(const RequestSpec& spec) const {
    const auto [required, preferred] = spec.wishes(unified_memory_);
    return choose_memory_type(device_, ~0U, required, preferred);
  }

  /// Chooses as for a policy, but a block that fits nowhere overfills its first choice of heap.
  void choose_heap(Reservation& block, const RequestSpec& spec, uint64_t size) const {
    const auto has_room = [&](uint32_t type) {
      const uint32_t heap = device_.types[type].heap;
      return held_[heap] + size <= device_.heaps[heap].size;
    };
    const Outcome<uint32_t> first = first_type(spec);
    if (!first) return;
    block.heap = device_.types[*first].heap;
    if (has_room(*first)) return;
    const auto [required, preferred] = spec.wishes(unified_memory_);
    const std::vector<uint32_t> others =
        fallback_types(device_, ~0U, required, required | preferred, *first);
    if (const auto other = std::ranges::find_if(others, has_room); other != others.end())
      block = {&spec, device_.types[*other].heap,
               (preferred & device_.types[*first].flags & ~device_.types[*other].flags) != 0};
  }

  const DeviceInfo& device_;
  bool unified_memory_;
  Result& result_;
  /// Indexed by reservation.
  std::vector<Reservation> blocks_;
  /// Indexed by heap.
  std::vector<uint64_t> held_;
  uint64_t spilled_ = 0;
};

class RecordedRun {
 public:
  RecordedRun(const Trace& trace, const DeviceInfo& device, const ReplayOptions& options)
      : trace_(trace),
        options_(options),
        first_steady_(trace.first_steady_request(options.warmup)) {
    if (!device.ideal) heaps_.emplace(trace, device, result_);
  }

  Result run() && {
    for (const Event& event : trace_.events) {
      if (options_.log != nullptr) ++options_.log->steps;
      if (event.op == Op::alloc) serve(event.subject);
      if (event.op == Op::give_back) count_return(figures_, live_bytes(event.subject));
      if ((event.op == Op::reserve || event.op == Op::release) && !change(event)) break;
    }
    result_.placed = false;
    return std::move(result_);
  }

 private:
  uint64_t live_bytes(uint32_t request) const {
    const RequestSpec& spec = trace_.spec_of(request);
    return heaps_ && heaps_->is_lazy(&spec) ? 0 : spec.bytes;
  }

  /// Memory is taken just before the request that needs it is recorded.
  void serve(uint32_t request) {
    count_request(figures_, live_bytes(request), std::exchange(just_reserved_, false),
                  request >= first_steady_);
  }

  bool change(const Event& event) {
    uint64_t size = trace_.reservations[event.subject];
    const bool acquired = event.op == Op::reserve;
    const bool lazy = heaps_ && heaps_->is_lazy(event.subject);
    if (lazy) {
      lazy_bytes_ += acquired ? size : 0 - size;
      result_.lazy_bytes = std::max(result_.lazy_bytes, lazy_bytes_);
      size = 0;
    }
    const uint64_t reserved = figures_.final_reserved_bytes;
    if (const uint64_t budget = options_.budget.value_or(kUnlimited);
        acquired && size > budget - reserved) {
      result_.failure = Failure::refusal(
          Status::out_of_memory, RefusedBy::budget,
          fmt::format(
              "the program took {} more, which does not fit the budget of {}, with {} reserved",
              format_exact_size(size), format_exact_size(budget), format_exact_size(reserved)));
      result_.failed_event = event.index;
      return false;
    }
    if (options_.log != nullptr)
      options_.log->changes.push_back(
          {size, options_.log->steps - 1, event.subject, kNone, acquired});
    if (acquired) {
      count_block(figures_, size, ++blocks_, event.index);
      just_reserved_ = just_reserved_ || !lazy;
      if (heaps_) heaps_->reserve(event.subject, size);
    } else {
      count_release(figures_, size);
      --blocks_;
      if (heaps_) heaps_->release(event.subject, size);
    }
    return true;
  }

  const Trace& trace_;
  const ReplayOptions& options_;
  uint32_t first_steady_;
  Result result_;
  Figures& figures_ = result_.figures;
  std::optional<RecordedHeaps> heaps_;
  uint64_t blocks_ = 0;
  uint64_t lazy_bytes_ = 0;
  bool just_reserved_ = false;
};

}  // namespace

Result replay_recorded(const Trace& trace, const DeviceInfo& device, const ReplayOptions& options) {
  if (trace.reservations.empty()) {
    fail(
        "{} has no reserve or release events, which -p recorded reads; `vkpool record`, PyTorch "
        "snapshots, GFXReconstruct captures and VMA dumps have them",
        printable(trace.path));
  }
  Result result = RecordedRun(trace, device, options).run();
  describe_run_in(result, trace, device, options);
  return result;
}

}  // namespace vkpool
