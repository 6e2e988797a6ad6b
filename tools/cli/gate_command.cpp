#include <algorithm>
#include <filesystem>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/path.h"
#include "report/charts.h"
#include "report/gate_report.h"
#include "report/run_report.h"
#include "run/setup.h"
#include "system/environment.h"
#include "system/files.h"
#include "system/terminal.h"
#include "system/this_process.h"

namespace vkpool {
namespace {

/// Returns this command with --update, keeping only the options that shape a baseline.
std::string accept_command(const Arguments& arguments) {
  std::vector<std::string> words{shell_word(arguments.program), "gate"};
  const auto add = [&](const char* flag, const std::string& value) {
    words.insert(words.end(), {flag, shell_word(value)});
  };
  for (const std::string& trace : arguments.run.traces) words.push_back(file_word(trace));
  words.push_back("--baseline " + file_word(arguments.gate.baseline));
  if (arguments.gate.config) words.push_back("--config " + file_word(*arguments.gate.config));
  for (const std::string& policy : arguments.run.policies) add("-p", policy);
  for (const std::string& device : arguments.run.device.devices) add("-d", device);
  if (!arguments.run.device.kind.empty()) add("--device-type", arguments.run.device.kind);
  for (const std::string& layer : arguments.run.device.vulkan.layers) add("--layer", layer);
  for (const std::string& name : arguments.run.device.vulkan.extensions) add("--extension", name);
  if (arguments.gate.budget_given)
    add("--budget",
        arguments.run.replay.budget ? std::to_string(*arguments.run.replay.budget) : "off");
  if (arguments.gate.warmup_given) add("--warmup", std::to_string(arguments.run.replay.warmup));
  if (arguments.gate.partial) words.emplace_back("--partial");
  return join(words, " ") + options_to_read(arguments.run) + " --update";
}

void write_ci_files(const CiFiles& options, const GateReport& report) {
  if (options.junit) write_output(*options.junit, gate_junit(report));
  if (options.benchmark_smaller)
    write_output(*options.benchmark_smaller, gate_benchmark(report, false));
  if (options.benchmark_bigger)
    write_output(*options.benchmark_bigger, gate_benchmark(report, true));
  if (options.bencher) write_output(*options.bencher, gate_bencher(report));
}

void tell_github(const GateReport& report, const Output& output) {
  if (environment("GITHUB_ACTIONS") == "true") {
    const std::string annotations = gate_annotations(report);
    if (output.fills_standard_output()) {
      print_aside(annotations);
    } else {
      print(annotations);
    }
  }
  if (const auto path = environment("GITHUB_STEP_SUMMARY")) {
    // Past this size GitHub drops the whole summary, with what others wrote in it.
    constexpr uint64_t kMostSummaryBytes = kMB;
    std::error_code missing;
    const uint64_t size = std::filesystem::file_size(Path(*path), missing);
    const uint64_t used = std::min(missing ? 0 : size, kMostSummaryBytes) + 1;
    if (used < kMostSummaryBytes)
      append_to_file(*path, '\n' + render_markdown(gate_document(report, Medium::comment),
                                                   kMostSummaryBytes - used));
  }
}

}  // namespace

ExitCode gate_command(const Arguments& arguments) {
  if (arguments.gate.widen && !arguments.gate.update)
    fail("--widen changes the baseline; add --update");
  GateReport report;
  const auto document = [&](Medium medium) { return gate_document(report, medium); };
  const Output output(
      arguments.output,
      {.document = document,
       .json = [&] { return gate_json(report); },
       .csv = [&] { return run_csv(report.run); },
       .html = [&] { return render_page("gate", subject_of(report.run), document(Medium::page)); },
       .most_markdown_bytes = kMostCommentBytes});
  GateRequest request = arguments.gate;
  request.limits = arguments.limits;
  report = on_console(
      [&](Observer& console) { return run_gate(arguments.run_for(output), request, console); });
  report.accept_command = accept_command(arguments);

  ExitCode trouble = kExitOk;
  for (const Problem& problem : report.problems) {
    if (!problem.trace.empty()) continue;
    print_error(problem.message);
    trouble = problem.kind == kNoDevice ? kExitNoDevice : kExitBadInput;
  }

  try {
    write_ci_files(arguments.ci_files, report);
    output.write();
  } catch (const InputError&) {
    if (!report.update.empty()) print_note(report.update);
    throw;
  }
  const bool verdict_unseen =
      output.fills_standard_output() || (arguments.output.file && !is_terminal(standard_output()));
  if (!report.passed() && trouble == kExitOk && verdict_unseen)
    print_aside(render_text(gate_verdict(report), false));
  tell_github(report, output);
  if (trouble != kExitOk) return trouble;
  return report.passed() ? kExitOk : kExitFailed;
}

}  // namespace vkpool
