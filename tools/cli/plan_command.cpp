#include <filesystem>

#include "cli/charting.h"
#include "cli/console.h"
#include "core/error.h"
#include "core/process.h"
#include "core/stopwatch.h"
#include "core/text.h"
#include "plan/check.h"
#include "plan/trace_plan.h"
#include "report/page.h"
#include "report/plan_report.h"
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

/// The time limit counts from `started`.
void search_plan(const Arguments& arguments, const Stopwatch& started, Trace& trace,
                 Lifetimes& lifetimes, const Target& target, PlanReport& report) {
  constexpr double kDefaultSeconds = 10;
  const PlanArguments& wanted = arguments.plan;
  if (lifetimes.found && (wanted.phase || target.info().id != "sim"))
    fail(
        "a list of lifetimes has no phases, and is planned as it stands; drop --phase and -d, or "
        "`vkpool convert` it to a trace");
  if (wanted.phase) report.earlier_bytes = keep_only_phase(trace, *wanted.phase);
  const std::vector<Demand> demands =
      lifetimes.found ? std::vector<Demand>() : target.demands(trace, report.device);

  ProgressBar bar;
  const InterruptWatch watch_for_interrupt;
  PlanOptions options{.capacity = wanted.capacity, .steps = wanted.steps};
  if (wanted.seconds || !wanted.steps)
    options.seconds = std::max(wanted.seconds.value_or(kDefaultSeconds) - started.seconds(), 1e-9);
  options.go_on = [&](const PlanProgress& progress) {
    if (bar.is_due())
      bar.update(progress.size == 0
                     ? "making a first plan"
                     : fmt::format("{} bytes, {:.3f}% over the bound; Ctrl-C keeps it",
                                   format_count(progress.size),
                                   100 * (fraction(progress.size, progress.bound) - 1)),
                 progress.share);
    return !InterruptWatch::interrupted();
  };
  const Stopwatch searching;
  report.plan = lifetimes.found ? make_plan(std::move(lifetimes.rows), options)
                                : plan_trace(trace, demands, report.device, options);
  report.seconds = searching.seconds();
  if (!lifetimes.found) report.trace = &trace;
  require_allocatable(report);
  if (!report.plan.was_stopped) return;
  report.stopped_by = options.seconds && (!wanted.steps || report.plan.steps < *wanted.steps)
                          ? "time_limit"
                          : "steps";
  if (InterruptWatch::interrupted()) report.stopped_by = "interrupt";
}

std::string plan_page(const Arguments& arguments, const PlanReport& report, const Trace& trace) {
  const TraceIndex index(trace);
  RunReport run{.traces = {Charting(arguments, arguments.traces.size(), 1, /*page=*/true)
                               .begin(0, trace, &index, 1)}};
  run.traces[0].results[0].policy = kPlannedPolicy;
  Charting::add(run.traces[0], 0, index, log_of_plan(report.plan, trace, report.trace == nullptr));
  return render_page("plan", plan_document(report, Medium::page), run);
}

}  // namespace

ExitCode plan_command(const Arguments& arguments) {
  const Stopwatch started;
  const PlanArguments& wanted = arguments.plan;
  const std::vector<std::string> files = expand_folders(arguments.traces);
  if (files.size() > 1) fail("plan takes one file, and these are {}; name one", files.size());
  if (wanted.check &&
      (wanted.phase || wanted.seconds || wanted.steps || !arguments.target.devices.empty()))
    fail(
        "--check searches nothing and needs no device; drop --phase, --time-limit, --steps and -d");

  Trace trace;
  PlanReport report{
      .phase = wanted.phase, .capacity = wanted.capacity, .only_checked = wanted.check};
  const Output output(
      arguments.output,
      {.document = [&](Medium medium) { return plan_document(report, medium); },
       .json = [&] { return plan_json(report); },
       .csv = [&] { return plan_csv(report); },
       .html = [&] { return plan_page(arguments, report, trace); },
       .header =
           [&] {
             return plan_header(
                 report,
                 std::filesystem::path(arguments.output.file.value_or("plan")).stem().string());
           }});
  const Target target = open_target(arguments.target, "sim", /*verify=*/false);

  Lifetimes lifetimes{.rows_only = output.format() != Format::html};
  LoadOptions load = arguments.load;
  load.lifetimes = &lifetimes;
  trace = load_trace(files.front(), load);
  std::ranges::for_each(trace.warnings, print_warning);
  report.name = trace.name;
  try {
    if (wanted.check) {
      check_plan(lifetimes, report);
    } else {
      search_plan(arguments, started, trace, lifetimes, target, report);
    }
  } catch (const InputError& error) {
    fail("{}: {}", printable(trace.path), error.what());
  }
  if (wanted.with_greedy) {
    const Stopwatch watch;
    report.greedy = {greedy_size(report.plan.buffers), watch.seconds()};
  }

  // These two formats cannot say that their offsets are not to be used.
  const bool only_offsets = output.format() == Format::csv || output.format() == Format::header;
  if (report.passed() || !only_offsets) output.write();
  if (!report.passed() && (only_offsets || arguments.output.file))
    print_error(report.message() + (only_offsets ? " No plan was written." : ""));
  return report.passed() ? kExitOk : kExitFailed;
}

}  // namespace vkpool
