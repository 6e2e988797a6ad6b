#include "cli/files.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/console.h"
#include "core/error.h"
#include "core/path.h"
#include "core/text.h"
#include "gate/baseline.h"
#include "policy/plugin.h"
#include "policy/registry.h"
#include "report/timeline.h"
#include "run/baseline_paths.h"
#include "system/files.h"
#include "system/paths.h"
#include "trace/formats.h"

namespace vkpool {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<std::string>;

bool is_same_file(const Path& output, const std::string& input) {
  std::error_code missing;
  return input == "-" ? is_standard_input(output) : fs::equivalent(output, Path(input), missing);
}

/// Unreadable files are ignored here, because the command itself reports them.
template <typename Read>
void if_readable(Read read) try {
  read();
} catch (const InputError&) {
  return;
}

void add_plugin_file(const std::string& policy, Files& files) {
  if (const auto settings = plugin_settings(policy))
    files.push_back(split_plugin_settings(*settings).path);
}

void add_profile_file(const std::string& device, Files& files) {
  if_readable([&] {
    if (const DeviceChoice choice = parse_device(device); !choice.real)
      files.push_back(choice.selector);
  });
}

/// Returns every file that is read, except the traces and the baseline itself.
Files settings_files(const Arguments& arguments) {
  Files files = arguments.command;
  if (arguments.gate.config) files.push_back(*arguments.gate.config);
  for (const std::string& policy : arguments.run.policies) add_plugin_file(policy, files);
  for (const std::string& device : arguments.run.device.devices) add_profile_file(device, files);
  // A pipe can be read only once.
  if (std::error_code missing; fs::is_regular_file(Path(arguments.gate.baseline), missing)) {
    if_readable([&] {
      const BaselinePaths paths(arguments.gate.baseline);
      for (const Baseline::Entry& entry : read_baseline(arguments.gate.baseline).entries) {
        add_plugin_file(paths.to_use(entry.run.result.policy), files);
        add_profile_file(paths.to_use(entry.run.result.device), files);
      }
    });
  }
  return files;
}

Files report_files(const Arguments& arguments) {
  const CiFiles& ci = arguments.ci_files;
  Files files;
  for (const auto* file :
       {&arguments.output.file, &arguments.timeline, &arguments.export_file, &arguments.saved_trace,
        &ci.junit, &ci.benchmark_smaller, &ci.benchmark_bigger, &ci.bencher}) {
    if (*file) files.push_back(**file);
  }
  return files;
}

void require_one_on_standard_output(const Arguments& arguments, const Files& reports) {
  const OutputOptions& main = arguments.output;
  const bool parsed_there =
      !main.file && !arguments.export_file && main.format.value_or(Format::text) != Format::text;
  if (std::ranges::count_if(reports, is_standard_output) + (parsed_there ? 1 : 0) > 1)
    fail("two outputs would share standard output; name a file for one");
}

/// Guards against `vkpool compare -o *.json`, which makes the first trace the output.
void require_replaceable(const std::string& file, bool writes_trace, bool writes_profile) {
  std::string_view kind;
  if_readable([&] {
    Input input(file, TraceLimits().total_bytes);
    const std::string_view start = input.peek(64 * kKB);
    const auto has = [&](std::string_view part) {
      return start.find(part) != std::string_view::npos;
    };
    const bool is_timeline =
        start.starts_with(kTimelineStart) && !has("[memory]") && !has("cpu_op");
    const std::string_view format = is_timeline ? "" : tell_format(input);
    if (starts_like_baseline(start)) kind = "baseline";
    if (has("\"vkpool-device\"") && !writes_profile) kind = "device profile";
    if (format == "vkpool" && !writes_trace) kind = "trace";
    if (!format.empty() && format != "vkpool" && format != "plan") kind = "snapshot or capture";
    if (format == "onnx") kind = "model";
  });
  if (!kind.empty()) {
    fail("the output {} is a {}, and would be lost; choose another name, or delete it first",
         quote(file), kind);
  }
}

class Outputs {
 public:
  /// Returns false for a stream, which any number of outputs may share.
  bool add(const std::string& file, const Files& inputs) {
    if (is_standard_output(file)) return false;
    require_writable(file);
    if (std::error_code missing; is_stream(file) && !fs::is_regular_file(Path(file), missing))
      return false;
    if (!taken_.insert(folded_name(final_target(file))).second)
      fail("two outputs are both {}; choose another name for one", quote(file));
    if (std::ranges::any_of(inputs, [&](const auto& input) { return is_same_file(file, input); }))
      fail("the output {} is also an input; choose another name", quote(file));
    return true;
  }

 private:
  std::set<std::string> taken_;
};

}  // namespace

void require_separate_files(const Arguments& arguments, bool writes_trace) {
  const GateRequest& gate = arguments.gate;
  const Files reports = report_files(arguments);
  require_one_on_standard_output(arguments, reports);
  if (reports.empty() && !gate.update) return;

  Outputs outputs;
  Files inputs = settings_files(arguments);
  if (gate.update) {
    if (is_standard_output(gate.baseline)) fail("a baseline needs a file; name one for --baseline");
    // The baseline is added before the traces, because it may lie in their folder.
    outputs.add(gate.baseline, inputs);
  }
  inputs.push_back(gate.baseline);
  const Files& sources = arguments.reports.empty() ? arguments.run.traces : arguments.reports;
  for (const std::string& source : sources)
    if_readable([&] { std::ranges::move(expand_folders({source}), std::back_inserter(inputs)); });

  for (const std::string& file : reports) {
    if (!outputs.add(file, inputs)) continue;
    require_replaceable(file, writes_trace || file == arguments.saved_trace,
                        file == arguments.export_file);
    if (!has_trace_extension(file)) continue;
    const fs::path folder = absolute_path(file).parent_path();
    if (std::ranges::any_of(sources,
                            [&](const auto& each) { return is_same_file(folder, each); })) {
      print_warning(
          fmt::format("{} is in a folder of inputs, and the next run would take it for "
                      "one; write it elsewhere",
                      quote(file)));
    }
  }
}

}  // namespace vkpool
