#include <algorithm>
#include <filesystem>

#include "cli/console.h"
#include "cli/gate_run.h"
#include "core/process.h"
#include "core/system.h"
#include "report/gate_report.h"
#include "report/page.h"
#include "report/run_report.h"

namespace vkpool {
namespace {

/// This run with --update, and only the options that shape a baseline.
std::string accept_command(const Arguments& arguments) {
  std::vector<std::string> words{shell_word(arguments.program), "gate"};
  const auto add = [&](const char* flag, const std::string& value) {
    words.insert(words.end(), {flag, shell_word(value)});
  };
  const auto not_an_option = [](const std::string& file) {
    return file.size() > 1 && file.front() == '-' ? "./" + file : file;
  };
  for (const std::string& trace : arguments.traces)
    words.push_back(shell_word(not_an_option(trace)));
  add("--baseline", not_an_option(arguments.gate.baseline));
  if (arguments.gate.config) add("--config", not_an_option(*arguments.gate.config));
  for (const std::string& policy : arguments.policies) add("-p", policy);
  for (const std::string& device : arguments.target.devices) add("-d", device);
  if (!arguments.target.kind.empty()) add("--device-type", arguments.target.kind);
  for (const std::string& layer : arguments.target.vulkan.layers) add("--layer", layer);
  for (const std::string& name : arguments.target.vulkan.extensions) add("--extension", name);
  if (arguments.budget_given)
    add("--budget", arguments.replay.budget ? std::to_string(*arguments.replay.budget) : "off");
  if (arguments.warmup_given) add("--warmup", std::to_string(arguments.replay.warmup));
  if (arguments.load.lenient) words.emplace_back("--lenient");
  if (!arguments.load.format.empty()) add("--from", arguments.load.format);
  if (!arguments.load.device.empty()) add("--trace-device", arguments.load.device);
  for (const std::string& limits : arguments.input_limits) add("--limit", limits);
  if (arguments.gate.partial) words.emplace_back("--partial");
  return join(words, " ") + " --update";
}

/// The baseline and the file of limits may lie in a folder of traces.
std::vector<std::string> trace_files(const Arguments& arguments) {
  std::vector<std::string> files = expand_folders(arguments.traces);
  std::erase_if(files, [&](const std::string& file) {
    std::error_code missing;
    return std::filesystem::equivalent(file, arguments.gate.baseline, missing) ||
           std::filesystem::equivalent(file, arguments.gate.config.value_or(""), missing);
  });
  if (files.empty()) fail("there is no trace but the baseline or the file of limits; name one");
  return files;
}

void write_ci_files(const GateOptions& options, const GateReport& report) {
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
      std::fputs(annotations.c_str(), stderr);
    } else {
      print(annotations);
    }
  }
  if (const auto path = environment("GITHUB_STEP_SUMMARY")) {
    // Past this size GitHub drops the whole summary, with what others wrote in it.
    constexpr uint64_t kMostSummaryBytes = kMB;
    std::error_code missing;
    const uint64_t size = std::filesystem::file_size(*path, missing);
    const uint64_t used = std::min(missing ? 0 : size, kMostSummaryBytes) + 1;
    if (used < kMostSummaryBytes)
      append_to_file(*path, '\n' + render_markdown(gate_document(report, Medium::comment),
                                                   kMostSummaryBytes - used));
  }
}

}  // namespace

ExitCode gate_command(const Arguments& arguments) {
  const GateOptions& options = arguments.gate;
  if (options.widen && !options.update) fail("--widen changes the baseline; add --update");
  GateReport report{.baseline_path = options.baseline,
                    .updating = options.update,
                    .accept_command = accept_command(arguments)};
  RunReport run;
  GateRun gate(arguments, report, run);

  // From here on, whatever goes wrong is also told in the outputs, where CI will look for it.
  ExitCode trouble = kExitOk;
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const InputError& error) {
      report.problems.push_back({"bad_input", error.what()});
    } catch (const DeviceError& error) {
      report.problems.push_back({"no_device", error.what()});
    }
  };
  std::vector<std::string> files;
  attempt([&] { files = trace_files(arguments); });

  const auto document = [&](Medium medium) { return gate_document(report, medium); };
  const Output output(arguments.output,
                      {.document = document,
                       .json = [&] { return gate_json(report, run); },
                       .csv = [&] { return run_csv(run); },
                       .html = [&] { return render_page("gate", document(Medium::page), run); },
                       .most_markdown_bytes = kMostCommentBytes});

  if (report.problems.empty()) attempt([&] { gate.run(files); });
  for (const Problem& problem : report.problems) {
    if (!problem.trace.empty()) continue;
    print_error(problem.message);
    trouble = problem.kind == "no_device" ? kExitNoDevice : kExitBadInput;
  }

  try {
    write_ci_files(options, report);
    output.write();
  } catch (const InputError&) {
    if (!report.update.empty()) print_note(report.update);
    throw;
  }
  const bool verdict_unseen =
      output.fills_standard_output() || (arguments.output.file && !is_terminal(standard_output()));
  if (!report.passed() && trouble == kExitOk && verdict_unseen)
    std::fputs(render_text(gate_verdict(report), false).c_str(), stderr);
  tell_github(report, output);
  if (trouble != kExitOk) return trouble;
  return report.passed() ? kExitOk : kExitFailed;
}

}  // namespace vkpool
