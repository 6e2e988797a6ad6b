#pragma once

#include <CLI/CLI.hpp>

#include <map>

#include "cli/commands.h"
#include "cli/manual.h"
#include "core/error.h"
#include "core/text.h"
#include "run/setup.h"
#include "trace/intent.h"
#include "trace/limits.h"

// Everything here is inline, because each file that includes CLI11 is slow to compile.

namespace vkpool {

inline uint64_t parse_positive(std::string_view text) {
  const uint64_t count = parse_count(text);
  if (count == 0) fail("it must be 1 or more");
  return count;
}

/// Declares one command's options, which all land in `Arguments`.
class Command {
 public:
  using Words = std::vector<std::string>;

  Command(CLI::App& app, Arguments& arguments, const char* name, const char* summary,
          const char* examples)
      : app_(*app.add_subcommand(name, summary)), arguments_(arguments) {
    app_.footer(std::string("Examples:\n") + examples);
  }

  bool chosen() const { return app_.parsed(); }

  CommandHelp help() const {
    CommandHelp help{app_.get_name(), app_.get_description()};
    const std::string footer = app_.get_footer();
    for (const std::string_view line : split(footer, "\n")) {
      if (line.starts_with(' ')) help.examples.emplace_back(trim(line));
    }
    for (const CLI::Option* each : app_.get_options()) {
      if (each == app_.get_help_ptr()) continue;
      CommandHelp::Option& added = help.options.emplace_back(
          CommandHelp::Option{{},
                              each->get_positional() ? each->get_name() : each->get_type_name(),
                              each->get_description()});
      for (const std::string& name : each->get_snames()) added.names.push_back("-" + name);
      for (const std::string& name : each->get_lnames()) added.names.push_back("--" + name);
      if (each->get_expected_max() == 0) added.placeholder.clear();
      if (choices_.contains(each->get_name())) added.choices = choices_.at(each->get_name());
    }
    return help;
  }

  Command& traces(const char* help) { return sources(help).assumed_memory().warmup(); }

  Command& assumed_memory() {
    choice("--assume-memory", "KIND", arguments_.run.load.assume_memory, parse_memory_assumption,
           memory_assumptions(), ": what the resources want (default: inferred)");
    return *this;
  }

  Command& sources(const char* help) {
    app_.add_option("TRACE", arguments_.run.traces, help)->required()->type_name("");
    group_ = "Trace";
    flag("--lenient", arguments_.run.load.lenient,
         "Skip stray returns; a second alloc of an id returns the first");
    choice("--from", "FORMAT", arguments_.run.load.format, parse_trace_format, trace_format_names(),
           " (default: by content)");
    option("--limit", "NAME=VALUE,...",
           "Refuse input past this: events, line, nesting, rank, size, document, pickle_values",
           [&arguments = arguments_](const std::string& text) {
             set_input_limits(text, arguments.run.load.limits);
             arguments.run.typed_limits.push_back(text);
           })
        ->trigger_on_parse();
    app_.add_option("--trace-device", arguments_.run.load.device,
                    "Which device of a foreign file to read (default: the busiest)")
        ->type_name("DEVICE")
        ->group(group_);
    option("--dim", "NAME=N", "A size for a symbolic dimension of an ONNX model; repeatable",
           [&load = arguments_.run.load](const std::string& text) {
             load.dims.push_back(parse_dim(text));
           })
        ->trigger_on_parse();
    return *this;
  }

  Command& warmup() {
    option("--warmup", "N", "Phases left out of steady reuse (default 2)",
           [&arguments = arguments_](const std::string& text) {
             arguments.run.replay.warmup = parse_count(text);
             arguments.gate.warmup_given = true;
           });
    return *this;
  }

  Command& recording() {
    const auto misplaced = [](const std::vector<std::string>& words) {
      fail("put -- before the program, as in: vkpool record -o trace.json -- {}",
           printable(words.front()));
    };
    app_.add_option_function<std::vector<std::string>>("PROGRAM", misplaced,
                                                       "After --: the program and its arguments")
        ->type_name("");
    group_ = "Output";
    file("-o,--output", arguments_.output.file,
         "The trace (default: trace.json); .jsonl, .gz and .zst also work");
    flag("--stacks", arguments_.stacks, "Add the call stack of each request");
    option("--frames", "N", "Close the recording after N marks, and end the program",
           [&arguments = arguments_](const std::string& text) {
             arguments.frames = parse_count(text);
             if (arguments.frames == 0) fail("it must be 1 or more");
           });
    return *this;
  }

  Command& conversion() {
    group_ = "Output";
    file("-o,--output", arguments_.output.file,
         "A .json or .jsonl file, with .gz or .zst if you like (default: standard output)");
    flag("--anonymize", arguments_.anonymize,
         "Replace tags, stacks, names and addresses by numbers");
    return *this;
  }

  Command& trials() {
    app_.add_option("POLICY", arguments_.run.policies, "NAME[:key=value,...] or plugin:path=FILE")
        ->required()
        ->expected(1)
        ->allow_extra_args(false)
        ->type_name("");
    group_ = "Trials";
    parsed("--trials", "N", arguments_.check_policy.trials, parse_positive,
           "Made-up traces to try (default 500)");
    parsed("--seed", "N", arguments_.check_policy.seed, parse_count,
           "That of the first trial (default 0)");
    file("-o,--output", arguments_.output.file,
         "Where a failing trace goes (default: check-policy.json)");
    return *this;
  }

  Command& manual(std::string& kind) {
    app_.add_option("KIND", kind, "man, bash, zsh or fish")->required()->type_name("");
    return *this;
  }

  Command& plugins() {
    group_ = "Policies";
    repeated("-p,--policy", "plugin:path=FILE", arguments_.run.policies, "Also list this plugin");
    return *this;
  }

  Command& exporting() {
    group_ = "Output";
    file("--export", arguments_.export_file, "Save one device as a profile, for -d sim:FILE");
    return *this;
  }

  Command& half_precision() {
    group_ = "Trace";
    flag("--fp16", arguments_.half_precision,
         "Replay f32 tensors and RGBA32F images at half precision");
    return *this;
  }

  Command& policies(const std::string& defaults) {
    group_ = "Policies";
    repeated("-p,--policy", "NAME[:key=value,...]", arguments_.run.policies,
             defaults.empty()
                 ? "Required; `vkpool policies` lists them"
                 : "Repeatable; `vkpool policies` lists them (default: " + defaults + ")");
    option("--budget", "SIZE", "Cap on reserved bytes, such as 512MB",
           [&arguments = arguments_](const std::string& text) {
             if (to_lower(text) != "off") arguments.run.replay.budget = parse_size(text);
             arguments.gate.budget_given = true;
           });
    app_.add_flag_callback(
            "--no-check", [&replay = arguments_.run.replay] { replay.check = false; },
            "Skip the overlap and granularity check")
        ->group(group_);
    return *this;
  }

  Command& device(const std::string& default_device) {
    group_ = "Device";
    DeviceOptions& device = arguments_.run.device;
    repeated("-d,--device", "DEVICE", device.devices,
             "vulkan, vulkan:N, vulkan:NAME-PART, sim, sim:PROFILE or sim:FILE.json (default: " +
                 default_device + ")");
    choice("--device-type", "TYPE", device.kind, parse_device_kind, device_kinds());
    repeated("--layer", "NAME", device.vulkan.layers, "Enable a Vulkan layer; repeatable");
    repeated("--extension", "NAME", device.vulkan.extensions,
             "Enable a Vulkan extension; repeatable");
    return *this;
  }

  Command& verification() {
    group_ = "Device";
    flag("--verify", arguments_.run.replay.verify,
         "Write and read back every request's bytes on the device");
    flag("--validate", arguments_.run.device.vulkan.validate,
         "Run under the validation layer; a message fails the run");
    return *this;
  }

  Command& absolute_limits(bool with_leak = false) {
    group_ = "Limits (exit 1 when broken)";
    for (const LimitSpec& spec : all_limits()) {
      if (!spec.relative && (with_leak || spec.metric != Metric::leak)) limit(spec);
    }
    return *this;
  }

  Command& baseline() {
    GateRequest& gate = arguments_.gate;
    group_ = "Baseline";
    app_.add_option("--baseline", gate.baseline, "The report to compare with")
        ->required()
        ->type_name("FILE")
        ->group(group_);
    flag("--update", gate.update, "Write this run as the baseline");
    flag("--widen", gate.widen,
         "With --update: keep the worse of each figure, for a noisy program");
    flag("--partial", gate.partial,
         "Entries outside this run do not fail, and --update keeps them");
    file("--config", gate.config, "Limits for each trace and policy, as JSON; flags win");
    group_ = "Limits against the baseline (`off` lifts one)";
    for (const LimitSpec& spec : all_limits()) {
      if (spec.relative) limit(spec);
    }
    return *this;
  }

  Command& ci_files() {
    CiFiles& files = arguments_.ci_files;
    group_ = "Output";
    file("--junit", files.junit, "Also write JUnit XML");
    file("--benchmark-smaller", files.benchmark_smaller,
         "Also write github-action-benchmark's customSmallerIsBetter");
    file("--benchmark-bigger", files.benchmark_bigger, "Also write its customBiggerIsBetter");
    file("--bencher", files.bencher, "Also write Bencher Metric Format");
    return *this;
  }

  Command& wanted_reuse() {
    group_ = "Policies";
    parsed("--min-reuse-rate", "RATE", arguments_.sweep.goal.min_reuse, parse_rate,
           "Recommend the smallest policy with this reuse, whatever else it costs");
    return *this;
  }

  Command& search() {
    group_ = "Search";
    repeated("--vary", "OPTION=VALUES", arguments_.sweep.varied,
             "low..high, low..high:step or a,b,c; repeatable (default: the policy's own ranges)");
    parsed("--trials", "N", arguments_.sweep.most_settings, parse_positive,
           "The most settings to try (default 256)");
    parsed("--min-reuse-rate", "RATE", arguments_.sweep.goal.min_reuse, parse_rate,
           "Find the smallest footprint with this reuse on every trace");
    parsed("--max-footprint", "SIZE", arguments_.sweep.goal.max_footprint, parse_size,
           "Find the most reuse within this footprint on every trace");
    return *this;
  }

  Command& sharding() {
    group_ = "Device";
    parsed("--shard", "I/N", arguments_.sweep.shard, parse_shard,
           "Run part I of N, counted from 1, for vkpool merge");
    return *this;
  }

  Command& shard_reports() {
    app_.add_option("REPORT", arguments_.reports, "The report of every shard, or a folder of them")
        ->required()
        ->type_name("");
    return *this;
  }

  Command& with_plan() {
    group_ = "Policies";
    flag("--with-plan", arguments_.sweep.with_plan,
         "Also show `planned`: what knowing every lifetime would save");
    return *this;
  }

  Command& planning() {
    PlanRequest& plan = arguments_.plan;
    group_ = "Plan";
    parsed(
        "--phase", "NAME", plan.phase, [](const std::string& name) { return name; },
        "Only the requests made in this phase; NAME#2 is the second of that name");
    flag("--transient", plan.transient, "With --phase: leave out the requests that outlive it");
    parsed("--capacity", "SIZE", plan.capacity, parse_size,
           "Only ask whether the arena fits in this; exit 1 if not");
    parsed("--time-limit", "SECONDS", plan.seconds, parse_seconds,
           "Then give the best so far (default 10)");
    parsed("--steps", "N", plan.steps, parse_count,
           "Limit the work instead, for the same plan on every machine");
    flag("--check", plan.check, "Check the file's own offsets; exit 1 if they are illegal");
    flag("--with-greedy", plan.with_greedy, "Also show what largest-first, first-fit needs");
    return *this;
  }

  Command& jobs() {
    group_ = "Device";
    parsed("-j,--jobs", "N", arguments_.run.jobs, parse_positive,
           "Simulated runs at once (default: one for each core)");
    return *this;
  }

  Command& moment() {
    group_ = "Trace";
    parsed("--at", "EVENT", arguments_.profile.at, parse_count,
           "Also show the moment after this event, counted from 0");
    return *this;
  }

  Command& top() {
    group_ = "Output";
    parsed("--top", "N", arguments_.profile.top, parse_positive,
           "Rows in each ranking (default 10)");
    flag("--full", arguments_.profile.full, "Show every table in text too, as --top and --at do");
    flag("--no-suggestions", arguments_.profile.without_suggestions,
         "Do not look for changes that would save memory");
    return *this;
  }

  Command& changes() {
    WhatIfRequest& request = arguments_.what_if;
    group_ = "Changes (each repeats; a TAG takes wildcards, and also matches frames)";
    for (const ChangeOption& change : change_options()) {
      option(change.name, change.placeholder, change.help,
             [&request, kind = change.kind](const std::string& text) {
               request.changes.push_back(parse_change(kind, text));
             })
          ->trigger_on_parse();
    }
    return *this;
  }

  Command& changed_output() {
    group_ = "Output";
    parsed("--top", "N", arguments_.what_if.top, parse_positive,
           "Rows in each ranking (default 5)");
    file("--save", arguments_.saved_trace, "Also write the changed trace, for any other command");
    return *this;
  }

  Command& timeline() {
    group_ = "Output";
    file("--timeline", arguments_.timeline, "Also write a Chrome trace, for Perfetto");
    return *this;
  }

  Command& output(const Words& formats) {
    group_ = "Output";
    choice("--format", "FORMAT", arguments_.output.format, parse_format, formats);
    file("-o,--output", arguments_.output.file, "Write to a file; its extension picks the format");
    return *this;
  }

 private:
  void flag(const char* name, bool& value, const std::string& help) {
    app_.add_flag(name, value, help)->group(group_);
  }

  void file(const char* name, std::optional<std::string>& value, const std::string& help) {
    parsed(
        name, "FILE", value, [](const std::string& path) { return path; }, help);
  }

  void repeated(const char* name, const char* placeholder, std::vector<std::string>& values,
                const std::string& help) {
    app_.add_option(name, values, help)
        ->allow_extra_args(false)
        ->type_name(placeholder)
        ->group(group_);
  }

  void limit(const LimitSpec& spec) {
    option(
        std::string("--") + spec.name, spec.placeholder, spec.help,
        [&spec, &limits = arguments_.limits](const std::string& text) { limits.set(spec, text); });
  }

  template <typename Value, typename Parse>
  void parsed(const char* name, const char* placeholder, Value& value, Parse parse,
              const std::string& help) {
    option(name, placeholder, help,
           [&value, parse](const std::string& text) { value = parse(text); });
  }

  template <typename Value, typename Parse>
  void choice(const char* name, const char* placeholder, Value& value, Parse parse,
              const Words& words, const char* note = "") {
    choices_[name] = words;
    parsed(name, placeholder, value, parse, join_alternatives(words) + note);
  }

  CLI::Option* option(const std::string& name, const char* placeholder, const std::string& help,
                      const std::function<void(const std::string&)>& store) {
    const auto store_or_explain = [name, store](const std::string& text) {
      try {
        store(text);
      } catch (const InputError& error) {
        fail("{}: {}", name, error.what());
      }
    };
    return app_.add_option_function<std::string>(name, store_or_explain, help)
        ->type_name(placeholder)
        ->group(group_);
  }

  CLI::App& app_;
  Arguments& arguments_;
  std::string group_;
  /// The values that shell completion offers, keyed by the option's long name.
  std::map<std::string, Words> choices_;
};

}  // namespace vkpool
