#include "gate/checks.h"

#include <fmt/format.h>

#include <algorithm>

namespace vkpool {
namespace {

std::string describe_breach(const Check& check, bool relative) {
  const Gauge& gauge = check.gauge;
  const Fraction value = check.value.value();
  const bool exact = gauge.format(value) == gauge.format(check.bound.value());
  const char* side = is_reuse(gauge.metric) ? "below" : "above";
  if (!relative)
    return fmt::format("{}: {} is {} {}", gauge.title(), gauge.format(value, exact), side,
                       check.flag);
  return fmt::format("{}: {} → {} ({}) is {} the {} that {} allows", gauge.title(),
                     gauge.format(check.baseline.value(), exact), gauge.format(value, exact),
                     gauge.format_change(check.baseline.value(), value), side,
                     gauge.format(check.bound.value(), exact), check.flag);
}

const char* why_missing(Metric metric) {
  if (metric == Metric::heap) return "the device has no such heap";
  if (metric == Metric::leak)
    return "the trace has too few repetitions to tell a leak from what is meant to stay; "
           "record three steps or more, and put a mark at each step. `vkpool profile` says how "
           "many it takes";
  return "no request follows the warm-up; add marks or lower --warmup";
}

Check as_unknown(Check check, const std::string& flag) {
  check.outcome = Check::Outcome::unknown;
  check.flag = flag;
  check.breaks_absolute = !check.value;
  check.message =
      fmt::format("{}: {} cannot be checked, because {}", check.gauge.title(), flag,
                  check.value ? "the baseline lacks that figure" : why_missing(check.gauge.metric));
  return check;
}

Fraction worsened(Fraction baseline, Metric metric, Ratio allowed) {
  if (is_reuse(metric)) return baseline.lowered_by(allowed);
  return is_bind_rate(metric) ? baseline.raised_by(allowed) : baseline.grown_by(allowed);
}

Check check_gauge(const Gauge& gauge, const Measurement& run, const Measurement* baseline,
                  const Limits& limits) {
  Check check{.gauge = gauge, .value = gauge.read(run)};
  if (baseline != nullptr) check.baseline = gauge.read(*baseline);
  const auto absolute = limits.find(gauge.metric, false, gauge.heap);
  // A lone heap's peak is the footprint, which has its own check.
  const bool repeats_footprint =
      gauge.metric == Metric::heap && run.result.figures.heaps.size() == 1;
  auto relative = baseline != nullptr ? limits.find(gauge.metric, true, gauge.heap) : std::nullopt;
  if ((repeats_footprint || !check.baseline) && relative &&
      relative->flag.starts_with("--max-footprint"))
    relative.reset();
  if (!absolute && !relative) return check;

  if (!check.value || (relative && !check.baseline))
    return as_unknown(check, (absolute ? absolute : relative)->flag);
  if (absolute) {
    const bool is_ratio = is_rate(gauge.metric) || gauge.metric == Metric::overhead;
    check.bound = {absolute->value, is_ratio ? Ratio::kOne : 1};
    check.flag = absolute->flag;
    check.breaks_absolute = !check.admits(*check.value);
  }
  bool by_baseline = false;
  if (relative && !check.breaks_absolute) {
    const Fraction bound = worsened(*check.baseline, gauge.metric, {relative->value});
    by_baseline = check.admits(bound);
    if (by_baseline) std::tie(check.bound, check.flag) = std::pair(bound, relative->flag);
  }
  check.outcome = check.admits(*check.value) ? Check::Outcome::passed : Check::Outcome::broken;
  if (check.failed()) check.message = describe_breach(check, by_baseline);
  return check;
}

/// Follows one figure through a replay, as the best value that it could still end at.
class RunningFigure {
 public:
  RunningFigure(const Gauge& gauge, const Figures& figures, const Summariser& trace,
                const ReplayLog& log)
      : gauge_(gauge), trace_(trace), log_(log) {
    if (gauge.metric == Metric::steady_reuse || gauge.metric == Metric::steady_bind)
      first_request_ = trace.index().trace().first_steady_request(trace.warmup());
    if (is_rate(gauge.metric)) value_.whole = figures.requests - first_request_;
    if (is_reuse(gauge.metric)) value_.part = value_.whole;
    if (gauge.metric == Metric::overhead) value_.whole = figures.peak_live_bytes;
  }

  /// Returns the figure's worst value during the event, if the event made it worse.
  std::optional<Fraction> step(const Event& event, const ReplayLog::Changes& changes) {
    if (gauge_.metric == Metric::live_peak) {
      if (event.op == Op::give_back) value_.part -= trace_.index().bytes(event.subject);
      if (event.op != Op::alloc) return std::nullopt;
      value_.part += trace_.index().bytes(event.subject);
      return value_;
    }
    if (is_rate(gauge_.metric) || gauge_.metric == Metric::live_at_end ||
        gauge_.metric == Metric::leak) {
      return event.op == Op::alloc && count_request(event.subject, changes) ? std::optional(value_)
                                                                            : std::nullopt;
    }
    std::optional<Fraction> worst;
    for (const ReplayLog::Change& change : changes) {
      if (gauge_.metric == Metric::heap && change.heap != gauge_.heap) continue;
      const uint64_t amount = gauge_.metric == Metric::device_allocations ? 1 : change.size;
      value_.part = change.acquired ? value_.part + amount : value_.part - amount;
      if (change.acquired && (!worst || worst->part < value_.part)) worst = value_;
    }
    return worst;
  }

 private:
  bool count_request(uint32_t request, const ReplayLog::Changes& changes) {
    if (is_bind_rate(gauge_.metric)) {
      const bool bound = request >= first_request_ && log_.needed_bind(request);
      value_.part += bound ? 1 : 0;
      return bound;
    }
    if (is_reuse(gauge_.metric)) {
      const bool missed =
          request >= first_request_ && std::ranges::any_of(changes, &ReplayLog::Change::acquired);
      value_.part -= missed ? 1 : 0;
      return missed;
    }
    const bool counts = gauge_.metric == Metric::leak
                            ? std::ranges::binary_search(trace_.leaked_requests(), request)
                            : trace_.index().survives(request);
    value_.part += counts ? trace_.index().bytes(request) : 0;
    return counts;
  }

  Gauge gauge_;
  const Summariser& trace_;
  const ReplayLog& log_;
  uint32_t first_request_ = 0;
  Fraction value_;
};

}  // namespace

std::vector<Check> check_limits(const Measurement& run, const Measurement* baseline,
                                const Limits& limits) {
  const size_t heaps = run.result.figures.heaps.size();
  std::vector<Gauge> gauges = all_gauges(heaps);
  if (const auto named = limits.highest_heap(); named && *named >= heaps)
    gauges.push_back({Metric::heap, *named});
  std::vector<Check> checks;
  for (const Gauge& gauge : gauges) {
    // A policy that cannot bind has such a figure only where a limit asks for it.
    if (is_bind_rate(gauge.metric) && !run.result.uses_sparse() &&
        !limits.find(gauge.metric, false))
      continue;
    Check check = check_gauge(gauge, run, baseline, limits);
    const bool idle_heap = gauge.metric == Metric::heap && heaps == 1;
    if (check.outcome != Check::Outcome::unlimited || (check.value && !idle_heap))
      checks.push_back(std::move(check));
  }
  return checks;
}

std::optional<Spot> find_first_over(const Check& check, const Figures& figures,
                                    const Summariser& trace, const ReplayLog& log) {
  const Trace& events = trace.index().trace();
  RunningFigure figure(check.gauge, figures, trace, log);
  std::optional<Spot> spot;
  log.walk(events, [&](const Event& event, const ReplayLog::Changes& changes) {
    if (spot) return;
    const auto value = figure.step(event, changes);
    if (!value || check.admits(*value)) return;
    spot = {event.index};
    if (event.op == Op::alloc)
      spot = {event.index, events.describe_request(event.subject),
              events.requests[event.subject].line};
  });
  return spot;
}

std::vector<std::string> broken_limits(const Result& result, const Limits& limits) {
  if (limits.empty()) return {};
  if (result.failure) return {"it did not finish, so it meets no limit"};
  if (result.cut_short) return {"the recording was cut short, so it meets no limit"};
  if (result.figures.requests == 0) return {"the trace has no requests, so it meets no limit"};
  std::vector<std::string> broken;
  for (const Check& check : check_limits({result}, nullptr, limits)) {
    if (check.failed()) broken.push_back(check.message);
  }
  return broken;
}

}  // namespace vkpool
