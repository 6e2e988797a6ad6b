#include "engine/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "core/error.h"
#include "core/stopwatch.h"
#include "engine/arenas.h"
#include "engine/checker.h"
#include "engine/contents.h"
#include "engine/demands.h"
#include "engine/handle_cache.h"
#include "engine/ledger.h"
#include "engine/pools.h"
#include "engine/refusal.h"

namespace vkpool {
namespace {

/// Reading the clock costs more than most policy calls, so a long trace times one event in 64,
/// chosen by a hash so that no rhythm of the trace lines up with it.
uint32_t timing_weight(size_t position, size_t events) {
  constexpr size_t kMostTimedInFull = 200'000;
  if (events <= kMostTimedInFull) return 1;
  return (position * 0x9E37'79B9'7F4A'7C15) >> 58 == 0 ? 64 : 0;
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
        ledger_(device, options.budget.value_or(kUnlimited)),
        checker_(ledger_, device.info().limits.granularity, options.check,
                 [&trace](uint32_t request) { return trace.describe_request(request); }),
        handles_(device),
        demands_(trace, device.info(), handles_),
        contents_(device, trace, policy.zeroes_memory, options.verify),
        pools_(policy, device.info(), ledger_, checker_, handles_),
        live_(trace.slot_count) {}

  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() {
    for (const Live& live : live_) {
      if (live.handle != kNone) device_.destroy(live.handle);
    }
  }

  Result run() {
    const size_t count = trace_.events.size();
    const size_t between_progress = has_handles_ ? 32 : 65'536;
    size_t position = 0;
    if (options_.layout) arenas_.emplace(trace_, options_.layout, demands_, device_.info());
    ledger_.log_to(options_.log);
    for (const Event& event : trace_.events) {
      if (options_.progress && position % between_progress == 0) {
        options_.progress(fraction(position, count));
      }
      pools_.set_timing_weight(timing_weight(position++, count));
      ledger_.begin_event(event.index);
      if (!step(event)) break;
    }
    pools_.set_timing_weight(0);
    ledger_.log_to(nullptr);
    if (options_.log != nullptr) options_.log->demands = demands_.all();
    if (has_handles_) finish_on_device();

    result_.figures = ledger_.figures();
    result_.policy_seconds = std::max(pools_.policy_seconds(), 0.0);
    result_.contents = contents_.counts();
    if (arenas_) result_.plan = arenas_->figures();
    if (has_handles_) result_.handles = handles_.counts();
    return std::move(result_);
  }

 private:
  struct Live {
    Placement placement;
    uint32_t request = kNone;
    uint32_t spec = 0;
    ResourceId handle = kNone;
    uint32_t pool = kNone;
  };

  bool step(const Event& event) {
    switch (event.op) {
      case Op::alloc: return serve(event);
      case Op::give_back: return take_back(event);
      case Op::clear:
        if (arenas_) return true;
        pools_.clear();
        handles_.clear();
        return !pools_.fault() || stop(event.index, kNone, *pools_.fault());
      default: return true;
    }
  }

  bool serve(const Event& event) {
    const uint32_t spec = trace_.requests[event.subject].spec;
    if (auto failure = demands_.resolve(spec)) return stop(event, *failure);
    const Demand& demand = demands_[spec];
    Live& live = live_[event.slot];
    live.spec = spec;

    Request request = demand.request;
    if (const auto failure =
            arenas_ ? place_as_planned(live, event.subject) : place_by_policy(live, request))
      return stop(event, *failure);
    const uint32_t pool = live.pool = demand.dedicated ? kNone : pools_.pool_for(request);
    if (auto fault = checker_.place(event.subject, request, pool, live.placement)) {
      return stop(event, {Status::corrupt, "illegal placement: " + *fault});
    }
    if (has_handles_) {
      auto failure = bind(live);
      if (!failure) failure = contents_.hand_out(live.handle, event.subject, event.index);
      if (failure) return stop(event, *failure);
    }
    live.request = event.subject;
    if (options_.log != nullptr) {
      options_.log->placements.push_back({live.placement.offset, live.placement.block, pool});
    }
    ledger_.occupy(live.placement.block, demand.live_bytes, demand.request.size,
                   event.subject >= first_steady_request_);
    return !has_handles_ || undamaged();
  }

  std::optional<Failure> place_as_planned(Live& live, uint32_t request) {
    if (auto failure = request == 0 ? arenas_->set_up(device_, ledger_, handles_) : std::nullopt)
      return failure;
    if (demands_[live.spec].dedicated) return place_dedicated(live, demands_[live.spec].request);
    live.placement = arenas_->placement_of(request);
    return std::nullopt;
  }

  std::optional<Failure> place_by_policy(Live& live, Request& request) {
    const auto refusal = place(live, request);
    return refusal ? place_elsewhere(live, request, *refusal) : std::nullopt;
  }

  /// A request that only prefers its heap goes to the next best when that one is full.
  std::optional<Failure> place_elsewhere(Live& live, Request& request, const Failure& failure) {
    const RequestSpec& wanted = trace_.specs[live.spec];
    if (failure.limit == "heap" && wanted.prefer != 0) {
      for (const uint32_t type : demands_.other_types(live.spec, wanted.memory)) {
        request.memory_type = type;
        auto again = place(live, request);
        result_.fallback_requests += again ? 0 : 1;
        if (!again || again->status == Status::corrupt || again->status == Status::device_lost)
          return again;
      }
    }
    return Failure{failure.status,
                   failure.message + explain_refusal(failure, wanted, live.spec, demands_, ledger_,
                                                     device_.info()),
                   failure.limit};
  }

  std::optional<Failure> place(Live& live, const Request& request) {
    if (demands_[live.spec].dedicated) return place_dedicated(live, request);
    const std::optional<Placement> placement = pools_.allocate(request);
    if (pools_.fault()) return pools_.fault();
    if (!placement) return pools_.refusal();
    live.placement = *placement;
    return std::nullopt;
  }

  /// Dedicated memory names its resource, so here the handle comes first.
  std::optional<Failure> place_dedicated(Live& live, const Request& request) {
    if (auto failure = has_handles_ && live.handle == kNone ? create_handle(live) : std::nullopt)
      return failure;
    const Outcome<BlockId> block =
        ledger_.acquire(kNone, request.memory_type, request.size, live.handle);
    if (!block) return block.failure();
    live.placement = {*block};
    return std::nullopt;
  }

  std::optional<Failure> create_handle(Live& live) {
    const Outcome<ResourceId> handle =
        handles_.create(demands_[live.spec].description, demands_.resource_of(live.spec));
    if (!handle) return handle.failure();
    live.handle = *handle;
    return std::nullopt;
  }

  std::optional<Failure> bind(Live& live) {
    if (live.handle == kNone) {
      if (const auto cached = handles_.take(demands_[live.spec].description, live.placement)) {
        live.handle = *cached;
        return std::nullopt;
      }
      if (auto failure = create_handle(live)) return failure;
    }
    return device_.bind(live.handle, ledger_.find(live.placement.block)->memory,
                        live.placement.offset);
  }

  bool take_back(const Event& event) {
    Live& live = live_[event.slot];
    const Demand& demand = demands_[live.spec];
    if (has_handles_) {
      if (auto failure = contents_.take_back(live.handle, live.request, event.index)) {
        return stop(event, *failure);
      }
      handles_.keep(demand.description, live.placement, std::exchange(live.handle, kNone));
    }
    live.request = kNone;
    checker_.remove(live.placement);
    ledger_.vacate(live.placement.block, demand.live_bytes, demand.request.size);
    if (demand.dedicated) {
      handles_.evict(live.placement.block);
      ledger_.release(live.placement.block);
    } else if (!arenas_) {
      pools_.deallocate(live.pool, live.placement);
      if (pools_.fault()) return stop(event, *pools_.fault());
    }
    return !has_handles_ || undamaged();
  }

  /// Checks what is still live, and waits for the checks that are under way.
  void finish_on_device() {
    const uint32_t last_event = std::max(trace_.event_count, 1U) - 1;
    std::optional<Failure> failure;
    for (const Live& live : live_) {
      if (live.request == kNone || failure) continue;
      failure = contents_.take_back(live.handle, live.request,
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

  bool stop(const Event& event, const Failure& failure) {
    return stop(event.index, event.subject, failure);
  }

  /// Always false, which ends the replay.
  bool stop(uint32_t event, uint32_t request, Failure failure) {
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
  // In this order, so that pools go before handles and handles before their memory.
  Ledger ledger_;
  Checker checker_;
  HandleCache handles_;
  Demands demands_;
  Contents contents_;
  Pools pools_;
  std::optional<Arenas> arenas_;
  std::vector<Live> live_;
  Result result_;
};

}  // namespace

Result replay(const Trace& trace, const PolicyFactory& policy, Device& device,
              const ReplayOptions& options) {
  const Stopwatch watch;
  Result result = Replay(trace, policy, device, options).run();
  result.seconds = watch.seconds();
  result.device = device.info().id;
  result.verified = options.verify;
  result.policy_version = policy.version;
  result.estimate = device.info().estimate;
  describe_run_in(result, trace, options);
  return result;
}

std::vector<Demand> demands_on(Device& device, const Trace& trace) {
  HandleCache handles(device);
  Demands demands(trace, device.info(), handles);
  for (uint32_t request = 0; request < trace.requests.size(); ++request) {
    if (const auto failure = demands.resolve(trace.requests[request].spec))
      fail("{}: {}", trace.describe_request(request), failure->message);
  }
  return demands.all();
}

void describe_run_in(Result& result, const Trace& trace, const ReplayOptions& options) {
  result.trace = trace.name;
  result.empty_requests = trace.empty_requests;
  result.skipped_returns = trace.skipped_returns;
  result.implied_returns = trace.implied_returns;
  result.cut_short = trace.cut_short;
  result.budget_bytes = options.budget;
  result.checked = options.check;
}

}  // namespace vkpool
