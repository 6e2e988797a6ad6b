#include "engine/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/compiler.h"
#include "core/error.h"
#include "core/stopwatch.h"
#include "engine/arenas.h"
#include "engine/contents.h"
#include "engine/device_caveats.h"
#include "engine/placer.h"

namespace vkpool {
namespace {

/// Reading the clock costs more than most policy calls, so only a short trace is timed in full.
uint32_t timing_weight(size_t position, size_t events) {
  constexpr size_t kShortTrace = 2'000;
  constexpr size_t kLongTrace = 200'000;
  if (events <= kShortTrace) return 1;
  return sample_weight(position, /*bits=*/events <= kLongTrace ? 4 : 8);
}

class Replay {
 public:
  Replay(const Trace& trace, const PolicyFactory& policy, Device& device,
         const ReplayOptions& options)
      : trace_(trace),
        device_(device),
        options_(options),
        has_handles_(device.has_handles()),
        first_steady_request_(trace.first_steady_request(options.warmup)),
        placer_(trace, policy, device, options.budget.value_or(kUnlimited), options.check,
                [&trace](uint32_t request) { return trace.describe_request(request); }),
        contents_(device, trace, policy.zeroes_memory, options.verify),
        live_(trace.slot_count) {}

  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() {
    for (Live& live : live_) placer_.abandon(live.memory);
  }

  Result run() {
    const size_t count = trace_.events.size();
    const size_t between_progress = has_handles_ ? 32 : 65'536;
    size_t position = 0;
    size_t requests = 0;
    if (!has_handles_) placer_.resolver().resolve_all();
    if (options_.layout)
      arenas_.emplace(trace_, options_.layout, placer_.resolver(), device_.info());
    placer_.ledger().log_to(options_.log);
    // A core's cache holds the tables of a trace with fewer slots and specs than this.
    constexpr size_t kMostCached = 8'192;
    const bool looks_ahead = trace_.slot_count + trace_.specs.size() > kMostCached;
    for (const Event& event : trace_.events) {
      requests += event.op == Op::alloc ? 1 : 0;
      if (looks_ahead) look_ahead(position, requests);
      if ((position & (between_progress - 1)) == 0 && options_.progress) {
        options_.progress(fraction(position, count));
      }
      placer_.pools().set_timing_weight(timing_weight(position++, count));
      placer_.ledger().begin_event(event.index);
      if (!step(event)) break;
    }
    placer_.pools().set_timing_weight(0);
    placer_.ledger().log_to(nullptr);
    if (options_.log != nullptr) options_.log->resolved_specs = placer_.resolver().all();
    if (has_handles_) finish_on_device();

    result_.figures = placer_.ledger().figures();
    result_.policy_seconds = std::max(placer_.pools().policy_seconds(), 0.0);
    result_.fallback_requests = placer_.fallback_requests();
    result_.spilled_bytes = placer_.peak_spilled_bytes();
    result_.lazy_bytes = placer_.ledger().peak_lazy_bytes();
    add_stand_in_caveat(trace_, placer_.resolver().stand_ins(), device_.info(), result_);
    result_.binds = placer_.ledger().views().figures();
    if (placer_.pools().asked_for_sparse()) result_.sparse = sparse_use(requests);
    result_.contents = contents_.counts();
    if (arenas_) result_.plan = arenas_->figures();
    if (has_handles_) result_.handles = placer_.handles().counts();
    return std::move(result_);
  }

 private:
  struct alignas(64) Live {
    Suballocation memory;
    uint32_t request = kNone;
  };
  static_assert(sizeof(Live) == 64, "a live request must fit one cache line");

  /// Prefetches what later events need. It does not branch on their kind, because that would be
  /// mispredicted half the time.
  [[gnu::always_inline]] void look_ahead(size_t position, size_t requests) {
    constexpr size_t kEventsAhead = 8;
    constexpr size_t kRequestsAhead = 5;
    if (requests + 2 * kRequestsAhead >= trace_.requests.size() ||
        position + 2 * kEventsAhead >= trace_.events.size())
      return;
    const auto live_at = [&](size_t ahead) { return &live_[trace_.events[position + ahead].slot]; };
    const auto spec_at = [&](size_t ahead) {
      return &placer_.resolver()[trace_.requests[requests + ahead].spec];
    };
    prefetch_address(live_at(2 * kEventsAhead));
    prefetch_address(spec_at(2 * kRequestsAhead));
    // These were fetched some events ago, and now lead to the blocks.
    const Placement& returned = live_at(kEventsAhead)->memory.placement;
    placer_.ledger().prefetch(returned.block);
    placer_.pools().prefetch(spec_at(kRequestsAhead)->request, returned);
  }

  [[gnu::always_inline]] bool step(const Event& event) {
    switch (event.op) {
      case Op::alloc: return serve(event);
      case Op::give_back: return take_back(event);
      case Op::clear:
      case Op::mark: return arenas_ || signal(event);
      default: return true;
    }
  }

  bool signal(const Event& event) {
    const auto fault = event.op == Op::clear ? placer_.clear() : placer_.begin_phase();
    return !fault || stop(event.index, kNone, *fault);
  }

  [[gnu::always_inline]] bool serve(const Event& event) {
    Live& live = live_[event.slot];
    const uint32_t request = event.subject;
    Placer::Order order{trace_.requests[request].spec, request, request >= first_steady_request_};
    if (auto failure = placer_.resolver().resolve(order.spec)) {
      if (failure->refused_by() == RefusedBy::image_format)
        failure->message += " (-d sim takes any image)";
      return stop(event, *failure);
    }
    if (arenas_) [[unlikely]] {
      if (const auto failure = look_up_plan(order.spec, request)) return stop(event, *failure);
      order.planned = &planned_;
    }
    const auto fill = [&] { return contents_.hand_out(live.memory.handle, request, event.index); };
    if (const auto failure = placer_.allocate(live.memory, order, fill))
      return stop(event, *failure);
    live.request = request;
    if (options_.log != nullptr) log_placement(request, live.memory);
    return !has_handles_ || undamaged();
  }

  void log_placement(uint32_t request, const Suballocation& memory) {
    PageRun first{memory.required_bytes == 0 ? kNone : memory.placement.block,
                  memory.placement.offset};
    if (memory.spans_blocks || memory.placement.is_view())
      first = (options_.log->pieces[request] = placer_.pieces_of(memory)).front();
    options_.log->placements.push_back({first.offset, first.block, memory.pool});
  }

  /// Sets `planned_`. The first request also allocates the arenas.
  std::optional<Failure> look_up_plan(uint32_t spec, uint32_t request) {
    if (request == 0) {
      if (auto failure = arenas_->set_up(device_, placer_.ledger(), placer_.handles()))
        return failure;
    }
    planned_ = placer_.resolver()[spec].dedicated ? Placement{} : arenas_->placement_of(request);
    return std::nullopt;
  }

  [[gnu::always_inline]] bool take_back(const Event& event) {
    Live& live = live_[event.slot];
    if (has_handles_) {
      if (auto failure = contents_.take_back(live.memory.handle, live.request, event.index))
        return stop(event, *failure);
    }
    live.request = kNone;
    // A trace has no fences, so the device has finished with whatever is returned.
    placer_.retire(live.memory);
    if (const auto fault = placer_.complete(live.memory)) return stop(event, *fault);
    return !has_handles_ || undamaged();
  }

  SparseUse sparse_use(uint64_t requests) {
    SparseUse use{.on_device = device_.info().sparse.has_value(),
                  .refused_view = placer_.ledger().views().last_refusal()};
    for (uint32_t request = 0; request < requests; ++request) {
      const Request& wanted = placer_.resolver()[trace_.requests[request].spec].request;
      ++(wanted.view_class != 0 ? use.stitchable_requests : use.ordinary_requests);
    }
    return use;
  }

  /// Checks what is still live, and waits for the checks that are under way.
  void finish_on_device() {
    const uint32_t last_event = std::max(trace_.event_count, 1U) - 1;
    std::optional<Failure> failure;
    for (const Live& live : live_) {
      if (live.request == kNone || failure) continue;
      failure = contents_.take_back(live.memory.handle, live.request,
                                    result_.failure ? result_.failed_event : last_event);
    }
    if (!failure) failure = device_.finish();
    if (failure && !result_.failure) stop(last_event, kNone, *failure);
    undamaged();
  }

  /// Damage outranks any other failure: it happened no later, and it voids the figures.
  bool undamaged() {
    const auto damage = contents_.damage();
    return !damage || stop(damage->event, damage->request, damage->failure);
  }

  [[gnu::cold]] bool stop(const Event& event, const Failure& failure) {
    return stop(event.index, event.subject, failure);
  }

  /// Always returns false, which ends the replay.
  [[gnu::cold]] bool stop(uint32_t event, uint32_t request, Failure failure) {
    if (request != kNone) {
      failure.message = fmt::format("{}: {}", trace_.describe_request(request), failure.message);
    }
    result_.failure = std::move(failure);
    result_.failed_event = event;
    return false;
  }

  const Trace& trace_;
  Device& device_;
  const ReplayOptions& options_;
  const bool has_handles_;
  const uint32_t first_steady_request_;
  Placer placer_;
  Contents contents_;
  std::optional<Arenas> arenas_;
  Placement planned_;
  std::vector<Live> live_;
  Result result_;
};

}  // namespace

Result replay(const Trace& trace, const PolicyFactory& policy, Device& device,
              const ReplayOptions& options) {
  const Stopwatch watch;
  Result result = Replay(trace, policy, device, options).run();
  result.seconds = watch.seconds();
  result.verified = options.verify;
  result.policy_version = policy.version;
  result.estimate = device.info().estimate;
  describe_run_in(result, trace, device.info(), options);
  return result;
}

std::vector<ResolvedSpec> resolve_specs(Device& device, const Trace& trace) {
  HandleCache handles(device);
  SpecResolver resolver(trace, device.info(), handles);
  for (uint32_t request = 0; request < trace.requests.size(); ++request) {
    if (const auto failure = resolver.resolve(trace.requests[request].spec))
      fail("{}: {}", trace.describe_request(request), failure->message);
  }
  return resolver.all();
}

void describe_run_in(Result& result, const Trace& trace, const DeviceInfo& device,
                     const ReplayOptions& options) {
  result.trace = trace.name;
  result.device = device.id;
  result.trace_requests = trace.requests.size();
  result.empty_requests = trace.empty_requests;
  result.skipped_returns = trace.skipped_returns;
  result.implied_returns = trace.implied_returns;
  result.cut_short = trace.cut_short;
  result.budget_bytes = options.budget;
  result.checked = options.check;
  result.model_check = trace.model_check;
  result.swapchain_bytes = trace.swapchain_bytes;
  result.assumed_memory = trace.assumed_memory;
  result.caveats.insert(result.caveats.begin(), trace.caveats.begin(), trace.caveats.end());
  add_device_caveats(trace, device, result);
}

}  // namespace vkpool
