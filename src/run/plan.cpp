#include "run/plan.h"

#include "core/error.h"
#include "core/stopwatch.h"
#include "core/text.h"
#include "plan/check.h"
#include "plan/trace_plan.h"
#include "run/charting.h"
#include "run/setup.h"
#include "trace/phase.h"

namespace vkpool {
namespace {

std::optional<std::string> find_short_arena(const Plan& plan, const Lifetimes& claims) {
  for (size_t arena = 0; arena < plan.arenas.size() && !claims.arena_bytes.empty(); ++arena) {
    const uint64_t claimed = arena < claims.arena_bytes.size() ? claims.arena_bytes[arena] : 0;
    if (claimed < plan.arenas[arena].size)
      return fmt::format("it gives arena {} {}, and its buffers need {}", arena,
                         format_counted(claimed, "byte"), format_count(plan.arenas[arena].size));
  }
  if (claims.total_bytes.value_or(plan.size()) >= plan.size()) return std::nullopt;
  return fmt::format("its arena_bytes is less than the {} that its buffers need",
                     format_count(plan.size()));
}

void check_plan(Lifetimes& lifetimes, PlanReport& report) {
  if (!lifetimes.found)
    fail("this is a trace, and --check takes a plan: CSV with an offset column, or vkpool's JSON");
  report.plan = adopt_plan(std::move(lifetimes.rows));
  report.fault = find_illegal_offset(report.plan.buffers);
  if (!report.fault) report.fault = find_short_arena(report.plan, lifetimes);
}

void require_allocatable(const PlanReport& report) {
  const DeviceLimits& limits = report.device.limits;
  for (const Buffer& buffer : report.plan.buffers) {
    if (buffer.size > limits.max_allocation_size)
      fail("{} needs {}, and the device's maxMemoryAllocationSize is {}", describe_buffer(buffer),
           format_exact_size(buffer.size), format_exact_size(limits.max_allocation_size));
  }
  if (report.plan.arenas.size() > limits.max_allocation_count)
    fail("it needs {}, and the device's maxMemoryAllocationCount is {}",
         format_counted(report.plan.arenas.size(), "arena"),
         format_count(limits.max_allocation_count));
}

/// The time limit counts from `started`, but a first plan may use all of it after the reading.
void search_plan(const PlanRequest& request, const Stopwatch& started, Trace& trace,
                 Lifetimes& lifetimes, const Backend& backend, PlanReport& report,
                 Observer& observer) {
  constexpr double kDefaultSeconds = 10;
  // Nobody notices this much, and it spares a small input the rough plan.
  constexpr double kGraceSeconds = 0.1;
  const Stopwatch since_reading;
  if (lifetimes.found && (request.phase || backend.info().id != "sim"))
    fail(
        "a list of lifetimes has no phases, and is planned as it stands; drop --phase and -d, or "
        "`vkpool convert` it to a trace");
  if (request.phase) {
    report.outside = keep_only_phase(trace, *request.phase, !request.transient);
  } else if (trace.runtime() == Runtime::onnx_model) {
    report.outside = keep_only_phase(trace, "run", !request.transient);
  } else if (request.transient) {
    fail("--transient leaves out what outlives a phase; name one with --phase");
  }
  if (trace.runtime() == Runtime::onnx_model && request.phase.value_or("run") == "run")
    report.initializer_bytes = std::exchange(report.outside.earlier_bytes, 0);
  const std::vector<ResolvedSpec> resolved_specs =
      lifetimes.found ? std::vector<ResolvedSpec>() : backend.resolve(trace, report.device);

  PlanOptions options{.capacity = request.capacity,
                      .will_be_written = request.will_be_written,
                      .steps = request.steps};
  if (request.seconds || !request.steps) {
    const double limit = request.seconds.value_or(kDefaultSeconds);
    options.seconds = std::max(limit - started.seconds(), 1e-9);
    options.seconds_for_first_plan = limit + kGraceSeconds - since_reading.seconds();
  }
  options.go_on = [&](const PlanProgress& progress) {
    observer.progress(progress.size == 0
                          ? "making a first plan"
                          : fmt::format("{} bytes, {:.3f}% over the bound; Ctrl-C keeps it",
                                        format_count(progress.size),
                                        100 * (fraction(progress.size, progress.bound) - 1)),
                      progress.share);
    return !observer.wants_to_stop();
  };
  const Stopwatch searching;
  observer.search_begins();
  report.plan = lifetimes.found ? make_plan(std::move(lifetimes.rows), options)
                                : plan_trace(trace, resolved_specs, report.device, options);
  observer.search_ends();
  report.seconds = searching.seconds();
  require_allocatable(report);
  if (!report.plan.was_stopped) return;
  report.stopped_by = options.seconds && (!request.steps || report.plan.steps < *request.steps)
                          ? "time_limit"
                          : "steps";
  if (observer.wants_to_stop()) report.stopped_by = "interrupt";
}

void chart_plan(const RunOptions& options, const Trace& trace, std::vector<int64_t> event_times,
                PlanReport& report) {
  // A script cannot tell larger numbers apart, so the page then counts in events.
  constexpr int64_t kMostExact = int64_t{1} << 52;
  if (!event_times.empty() && std::max(-event_times.front(), event_times.back()) > kMostExact)
    event_times.clear();
  const TraceIndex index(trace);
  TraceRun run =
      Charting(options, 1, 1).begin(0, trace, &index, 1, {.clock = std::move(event_times)});
  run.results[0].policy = kPlannedPolicy;
  Charting::add(run, 0, index, log_of_plan(report.plan, trace, report.trace == nullptr));
  report.page = run.page;
}

}  // namespace

PlanReport run_plan(const RunOptions& options, const PlanRequest& request, Observer& observer) {
  const Stopwatch started;
  const std::vector<std::string> files = expand_folders(options.traces);
  if (files.size() > 1) fail("plan takes one file, and these are {}; name one", files.size());
  if (request.check &&
      (request.phase || request.seconds || request.steps || !options.device.devices.empty()))
    fail(
        "--check searches nothing and needs no device; drop --phase, --time-limit, --steps and -d");
  const Backend backend = open_backend(options.device, "sim", /*verify=*/false, observer);

  Lifetimes lifetimes{.rows_only = !options.for_page};
  LoadOptions load = options.load;
  load.lifetimes = &lifetimes;
  const auto trace = std::make_shared<Trace>(load_and_warn(files.front(), load, observer));
  PlanReport report{.name = trace->name,
                    .trace = lifetimes.found ? nullptr : trace,
                    .phase = request.phase,
                    .transient = request.transient,
                    .capacity = request.capacity,
                    .only_checked = request.check};
  try {
    if (request.check) {
      check_plan(lifetimes, report);
    } else {
      search_plan(request, started, *trace, lifetimes, backend, report, observer);
    }
  } catch (const InputError& error) {
    fail("{}: {}", printable(trace->path), error.what());
  }
  if (request.with_greedy) {
    const Stopwatch watch;
    report.greedy = {greedy_size(report.plan.buffers), watch.seconds()};
  }
  if (options.for_page) chart_plan(options, *trace, std::move(lifetimes.event_times), report);
  return report;
}

}  // namespace vkpool
