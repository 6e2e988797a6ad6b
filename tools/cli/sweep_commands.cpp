#include "cli/commands.h"
#include "cli/console.h"
#include "core/error.h"
#include "report/charts.h"
#include "report/run_report.h"
#include "report/timeline.h"
#include "report/tune_report.h"
#include "sweep/shard_file.h"

namespace vkpool {
namespace {

using RunSweep = std::function<Sweep(const Output&)>;

RunReport joined(const std::vector<RunReport>& reports) {
  RunReport all;
  for (const RunReport& report : reports)
    all.traces.insert(all.traces.end(), report.traces.begin(), report.traces.end());
  return all;
}

Renderers renderers_of(const SweepConclusion& whole) {
  const auto document = [&whole](Medium medium) {
    return whole.tuning ? tune_document(whole.reports.front(), *whole.tuning, medium)
                        : compare_document(whole.reports, whole.comparisons, medium);
  };
  return {.document = document,
          .json =
              [&whole] {
                return whole.tuning ? tune_json(whole.reports.front(), *whole.tuning)
                                    : compare_json(whole.reports, whole.comparisons);
              },
          .csv = [&whole] { return run_csv(joined(whole.reports)); },
          .html =
              [&whole, document] {
                return render_page(
                    whole.tuning ? "tune" : "compare",
                    whole.tuning ? whole.tuning->space.start : subject_of(whole.reports.front()),
                    document(Medium::page));
              },
          .most_markdown_bytes = kMostCommentBytes};
}

/// Prints the errors of a sweep's files, and returns the exit code that its results call for.
ExitCode report_errors(const Sweep& sweep) {
  const std::vector<std::string> errors = sweep.all_errors();
  std::ranges::for_each(errors, print_error);
  if (!errors.empty()) return kExitBadInput;
  return sweep.has_untrustworthy_result() ? kExitFailed : kExitOk;
}

ExitCode write_whole_sweep(const Arguments& arguments, const RunSweep& run) {
  SweepConclusion whole;
  const Output output(arguments.output, renderers_of(whole));
  Sweep sweep = run(output);
  const ExitCode code = report_errors(sweep);
  if (!sweep.has_usable_file()) return kExitBadInput;
  whole = conclude(std::move(sweep));
  output.write();
  if (arguments.timeline) write_output(*arguments.timeline, render_timeline(whole.reports.front()));
  return code == kExitOk && whole.misses_goal() ? kExitFailed : code;
}

ExitCode write_shard(const Arguments& arguments, const Shard& shard, const RunSweep& run) {
  Sweep sweep;
  // With every renderer present, another format is refused below, in a message that names the cure.
  const SweepConclusion unused;
  Renderers renderers = renderers_of(unused);
  renderers.json = [&] { return shard_json(sweep, shard); };
  renderers.document = [&](Medium) {
    return Document{Paragraph{fmt::format("Shard {}/{} is done; vkpool merge joins the shards.",
                                          shard.index, shard.count)}};
  };
  OutputOptions as_json = arguments.output;
  as_json.usual = Format::json;
  const Output output(as_json, renderers);
  if (output.format() != Format::json)
    fail("a shard is written as JSON; choose another format in vkpool merge");
  sweep = run(output);
  const ExitCode code = report_errors(sweep);
  output.write();
  return code;
}

ExitCode sweep_command(const Arguments& arguments, decltype(run_comparison) run_sweep) {
  const RunSweep run = [&](const Output& output) {
    return on_console([&](Observer& console) {
      return run_sweep(arguments.run_for(output), arguments.sweep, console);
    });
  };
  return arguments.sweep.shard ? write_shard(arguments, *arguments.sweep.shard, run)
                               : write_whole_sweep(arguments, run);
}

}  // namespace

ExitCode compare_command(const Arguments& arguments) {
  return sweep_command(arguments, run_comparison);
}

ExitCode tune_command(const Arguments& arguments) { return sweep_command(arguments, run_tuning); }

ExitCode merge_command(const Arguments& arguments) {
  return write_whole_sweep(arguments, [&](const Output& /*output*/) {
    return merge_shards(expand_folders(arguments.reports));
  });
}

}  // namespace vkpool
