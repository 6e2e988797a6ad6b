#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input_limits.h"
#include "cli/manual.h"
#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"

namespace vkpool {
namespace {

constexpr const char* kEveryFormat = "text, json, csv, markdown or html";

uint64_t parse_positive(std::string_view text) {
  const uint64_t count = parse_count(text);
  if (count == 0) fail("it must be 1 or more");
  return count;
}

/// Declares one command's options, which all land in `Arguments`.
class Command {
 public:
  Command(CLI::App& app, Arguments& arguments, const char* name, const char* summary,
          const char* examples)
      : app_(*app.add_subcommand(name, summary)), arguments_(arguments) {
    app_.footer(std::string("Examples:\n") + examples);
  }

  bool chosen() const { return app_.parsed(); }

  Command& traces(const char* help) { return sources(help).warmup(); }

  Command& sources(const char* help) {
    app_.add_option("TRACE", arguments_.traces, help)->required()->type_name("");
    group_ = "Trace";
    flag("--lenient", arguments_.load.lenient,
         "Skip stray returns; a second alloc of an id returns the first");
    parsed("--from", "FORMAT", arguments_.load.format, parse_trace_format,
           "vkpool, torch-snapshot, torch-profiler, gfxreconstruct, vma, rmm, minimalloc or plan "
           "(default: by content)");
    option("--limit", "NAME=VALUE,...",
           "Refuse input past this: events, line, nesting, rank, size, document, pickle_values",
           [&limits = arguments_.load.limits](const std::string& text) {
             set_input_limits(text, limits);
           });
    app_.add_option("--trace-device", arguments_.load.device,
                    "Which device of a foreign file to read (default: the busiest)")
        ->type_name("DEVICE")
        ->group(group_);
    return *this;
  }

  Command& warmup() {
    option("--warmup", "N", "Phases left out of steady reuse (default 2)",
           [&arguments = arguments_](const std::string& text) {
             arguments.replay.warmup = parse_count(text);
             arguments.warmup_given = true;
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
    app_.add_option("POLICY", arguments_.policies, "NAME[:key=value,...] or plugin:path=FILE")
        ->required()
        ->expected(1)
        ->allow_extra_args(false)
        ->type_name("");
    group_ = "Trials";
    parsed("--trials", "N", arguments_.trials, parse_positive,
           "Made-up traces to try (default 500)");
    parsed("--seed", "N", arguments_.seed, parse_count, "That of the first trial (default 0)");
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
    repeated("-p,--policy", "plugin:path=FILE", arguments_.policies, "Also list this plugin");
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
    repeated("-p,--policy", "NAME[:key=value,...]", arguments_.policies,
             defaults.empty()
                 ? "Required; `vkpool policies` lists them"
                 : "Repeatable; `vkpool policies` lists them (default: " + defaults + ")");
    option("--budget", "SIZE", "Cap on reserved bytes, such as 512MB",
           [&arguments = arguments_](const std::string& text) {
             if (to_lower(text) != "off") arguments.replay.budget = parse_size(text);
             arguments.budget_given = true;
           });
    app_.add_flag_callback(
            "--no-check", [&replay = arguments_.replay] { replay.check = false; },
            "Skip the overlap and granularity check")
        ->group(group_);
    return *this;
  }

  Command& device(const std::string& default_device) {
    group_ = "Device";
    TargetOptions& target = arguments_.target;
    repeated("-d,--device", "DEVICE", target.devices,
             "vulkan, vulkan:N, vulkan:NAME-PART, sim, sim:PROFILE or sim:FILE.json (default: " +
                 default_device + ")");
    parsed("--device-type", "TYPE", target.kind, parse_device_kind,
           "cpu, gpu, integrated-gpu, discrete-gpu or virtual-gpu");
    repeated("--layer", "NAME", target.vulkan.layers, "Enable a Vulkan layer; repeatable");
    repeated("--extension", "NAME", target.vulkan.extensions,
             "Enable a Vulkan extension; repeatable");
    return *this;
  }

  Command& verification() {
    group_ = "Device";
    flag("--verify", arguments_.replay.verify,
         "Write and read back every request's bytes on the device");
    flag("--validate", arguments_.target.vulkan.validate,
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
    GateOptions& gate = arguments_.gate;
    group_ = "Baseline";
    app_.add_option("--baseline", gate.baseline, "The report to compare with")
        ->required()
        ->type_name("FILE")
        ->group(group_);
    flag("--update", gate.update, "Write this run as the baseline");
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
    GateOptions& gate = arguments_.gate;
    group_ = "Output";
    file("--junit", gate.junit, "Also write JUnit XML");
    file("--benchmark-smaller", gate.benchmark_smaller,
         "Also write github-action-benchmark's customSmallerIsBetter");
    file("--benchmark-bigger", gate.benchmark_bigger, "Also write its customBiggerIsBetter");
    file("--bencher", gate.bencher, "Also write Bencher Metric Format");
    return *this;
  }

  Command& wanted_reuse() {
    group_ = "Policies";
    parsed("--min-reuse-rate", "RATE", arguments_.goal.min_reuse, parse_rate,
           "The reuse that a recommended policy should reach (default 0.95)");
    return *this;
  }

  Command& search() {
    group_ = "Search";
    repeated("--vary", "OPTION=VALUES", arguments_.varied,
             "low..high, low..high:step or a,b,c; repeatable (default: the policy's own ranges)");
    parsed("--trials", "N", arguments_.trials, parse_positive,
           "The most settings to try (default 256)");
    parsed("--min-reuse-rate", "RATE", arguments_.goal.min_reuse, parse_rate,
           "Find the smallest footprint with this reuse on every trace (default 0.95)");
    parsed("--max-footprint", "SIZE", arguments_.goal.max_footprint, parse_size,
           "Find the most reuse within this footprint on every trace");
    return *this;
  }

  Command& sharding() {
    group_ = "Device";
    parsed("--shard", "I/N", arguments_.shard, parse_shard,
           "Run part I of N, counted from 1, for vkpool merge");
    return *this;
  }

  Command& shard_reports() {
    app_.add_option("REPORT", arguments_.reports, "The report of every shard, or a folder of them")
        ->required()
        ->type_name("");
    return *this;
  }

  Command& yardstick() {
    group_ = "Policies";
    flag("--with-plan", arguments_.with_plan,
         "Also show `planned`: what knowing every lifetime would save");
    return *this;
  }

  Command& planning() {
    PlanArguments& plan = arguments_.plan;
    group_ = "Plan";
    parsed(
        "--phase", "NAME", plan.phase, [](const std::string& name) { return name; },
        "Only the requests made in this phase; NAME#2 is the second of that name");
    parsed("--capacity", "SIZE", plan.capacity, parse_size,
           "Only ask whether it fits in this; exit 1 if not");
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
    parsed("-j,--jobs", "N", arguments_.jobs, parse_positive,
           "Simulated runs at once (default: one for each core)");
    return *this;
  }

  Command& moment() {
    group_ = "Trace";
    parsed("--at", "EVENT", arguments_.at, parse_count,
           "Also show the moment after this event, counted from 0");
    return *this;
  }

  Command& top() {
    group_ = "Output";
    parsed("--top", "N", arguments_.top, parse_positive, "Rows in each ranking (default 10)");
    return *this;
  }

  Command& timeline() {
    group_ = "Output";
    file("--timeline", arguments_.timeline, "Also write a Chrome trace, for Perfetto");
    return *this;
  }

  Command& output(const char* formats) {
    group_ = "Output";
    parsed("--format", "FORMAT", arguments_.output.format, parse_format, formats);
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

  void option(const std::string& name, const char* placeholder, const std::string& help,
              const std::function<void(const std::string&)>& store) {
    const auto store_or_explain = [name, store](const std::string& text) {
      try {
        store(text);
      } catch (const InputError& error) {
        fail("{}: {}", name, error.what());
      }
    };
    app_.add_option_function<std::string>(name, store_or_explain, help)
        ->type_name(placeholder)
        ->group(group_);
  }

  CLI::App& app_;
  Arguments& arguments_;
  std::string group_;
};

std::vector<CommandHelp> help_of(const CLI::App& app) {
  std::vector<CommandHelp> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    CommandHelp& help =
        commands.emplace_back(CommandHelp{command->get_name(), command->get_description()});
    const std::string footer = command->get_footer();
    for (const std::string_view line : split(footer, "\n")) {
      if (line.starts_with(' ')) help.examples.emplace_back(trim(line));
    }
    for (const CLI::Option* option : command->get_options()) {
      if (option == command->get_help_ptr()) continue;
      auto& added = help.options.emplace_back(CommandHelp::Option{
          {},
          option->get_positional() ? option->get_name() : option->get_type_name(),
          option->get_description()});
      for (const std::string& name : option->get_snames()) added.names.push_back("-" + name);
      for (const std::string& name : option->get_lnames()) added.names.push_back("--" + name);
      if (option->get_expected_max() == 0) added.placeholder.clear();
    }
  }
  return commands;
}

[[noreturn]] void refuse_extras(const CLI::App& app) {
  const std::string extra = app.remaining(true).front();
  const auto chosen = app.get_subcommands();
  std::vector<std::string> names;
  if (chosen.empty() && !extra.starts_with('-')) {
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    throw InputError(unknown_name("command", extra, names));
  }
  const CLI::App& command = chosen.empty() ? app : *chosen.front();
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  const auto guess = closest(extra.substr(0, extra.find('=')), names);
  fail("unexpected argument {}: {}", quote(extra),
       guess ? fmt::format("did you mean '{}'?", *guess)
             : fmt::format("see vkpool {}--help", chosen.empty() ? "" : command.get_name() + " "));
}

}  // namespace

ExitCode run_command_line(int argc, char** argv) {
  CLI::App app("Replay GPU memory traces against allocator policies, and see what each costs.",
               "vkpool");
  app.set_version_flag("--version", "vkpool " VKPOOL_VERSION);
  app.get_formatter()->column_width(36);
  app.allow_extras()->require_subcommand(0, 1);
  app.footer(
      "Example:\n  vkpool replay traces/real/gpt2-decode.json\n\n"
      "Exit codes: 0 done, 1 a limit or a check failed, 2 bad usage or input, 3 no device");

  Arguments arguments{argc > 0 ? argv[0] : "vkpool"};
  std::string manual_kind;
  const auto manual_command = [&](const Arguments& /*arguments*/) {
    print(write_manual(manual_kind, help_of(app)));
    return kExitOk;
  };
  const std::vector<std::pair<Command, std::function<ExitCode(const Arguments&)>>> commands{
      {Command(app, arguments, "replay", "Run policies on a trace, and show reuse and footprint",
               "  vkpool replay trace.json\n"
               "  vkpool replay trace.json -d sim -p bump:chunk=16MB --budget 512MB\n"
               "  vkpool replay trace.json --verify --validate -o report.json")
           .traces("JSON, JSON Lines or CSV, plain, gzip or zstd; - is standard input")
           .half_precision()
           .policies("shape-pool, size-multimap, bump")
           .device("vulkan")
           .verification()
           .absolute_limits()
           .output(kEveryFormat)
           .timeline(),
       replay_command},
      {Command(app, arguments, "compare", "Rank policies over traces, and recommend one",
               "  vkpool compare traces/real\n"
               "  vkpool compare traces/real -o report.html\n"
               "  vkpool compare a.json b.json -p bump -p bump:chunk=16MB --min-reuse-rate 99%")
           .traces("Traces, or folders of them")
           .policies("all of them")
           .wanted_reuse()
           .yardstick()
           .device("sim; repeatable")
           .verification()
           .jobs()
           .sharding()
           .output(kEveryFormat)
           .timeline(),
       compare_command},
      {Command(app, arguments, "tune",
               "Search a policy's options for the best trade of footprint and reuse",
               "  vkpool tune traces/real -p halide-block --min-reuse-rate 99%\n"
               "  vkpool tune trace.json -p bump --vary chunk=1MB..256MB -o curve.html\n"
               "  vkpool tune trace.json -p torch-caching --max-footprint 2GB")
           .traces("Traces, or folders of them")
           .policies("")
           .search()
           .device("sim")
           .jobs()
           .sharding()
           .output(kEveryFormat),
       tune_command},
      {Command(app, arguments, "merge", "Join the shards of a compare or a tune",
               "  parallel vkpool compare traces --shard {}/4 -o shard{}.json ::: 1 2 3 4\n"
               "  vkpool merge shard*.json -o report.html")
           .shard_reports()
           .output(kEveryFormat),
       merge_command},
      {Command(app, arguments, "profile",
               "Show what a trace holds, and why a policy costs what it does",
               "  vkpool profile trace.json\n"
               "  vkpool profile trace.json -p shape-pool -o profile.html\n"
               "  vkpool profile trace.json -p bump --budget 512MB --at 1200")
           .traces("One trace")
           .moment()
           .policies("none")
           .device("sim")
           .verification()
           .output(kEveryFormat)
           .top()
           .timeline(),
       profile_command},
      {Command(
           app, arguments, "gate", "Fail when reuse or footprint is worse than a baseline",
           "  vkpool gate traces --baseline memory.json --update\n"
           "  vkpool gate traces --baseline memory.json --junit memory.xml\n"
           "  vkpool gate trace.json --baseline memory.json --max-footprint-growth 2% --max-leak 0")
           .traces("Traces, or folders of them")
           .baseline()
           .absolute_limits(/*with_leak=*/true)
           .policies("the baseline's")
           .device("the baseline's, or sim; repeatable")
           .verification()
           .jobs()
           .output(kEveryFormat)
           .ci_files(),
       gate_command},
      {Command(app, arguments, "diff", "Explain how two traces, or two policies on one, differ",
               "  vkpool diff old.json new.json -p bump\n"
               "  vkpool diff trace.json -p size-multimap -p bump")
           .traces("Two traces, or one with two policies")
           .policies("shape-pool, size-multimap, bump")
           .device("sim")
           .output("text, json, markdown or html"),
       diff_command},
      {Command(app, arguments, "plan", "Give every request an offset in one arena, ahead of time",
               "  vkpool plan trace.json --phase 'step 3' -o plan.h\n"
               "  vkpool plan lifetimes.csv --capacity 1MB -o plan.csv\n"
               "  vkpool plan --check plan.csv")
           .sources("A trace, or minimalloc's CSV")
           .planning()
           .device("sim")
           .output("text, json, csv, header, markdown or html"),
       plan_command},
      {Command(app, arguments, "record", "Trace an unmodified Vulkan program",
               "  vkpool record -o trace.json -- vkcube --c 100\n"
               "  vkpool record --stacks -o trace.json.zst -- ./game --level 1")
           .recording(),
       record_command},
      {Command(app, arguments, "convert", "Write any readable input as a vkpool trace",
               "  vkpool convert snapshot.pickle -o trace.json\n"
               "  vkpool convert trace.json --anonymize -o public.json.gz")
           .sources("A trace, or another tool's capture")
           .conversion(),
       convert_command},
      {Command(app, arguments, "check-policy",
               "Look for faults in a policy, and shrink what shows one",
               "  vkpool check-policy plugin:path=libmine.so\n  vkpool check-policy tlsf:block=1MB "
               "--trials 5000")
           .trials(),
       check_policy_command},
      {Command(app, arguments, "devices", "List devices with their heaps, limits and alignments",
               "  vkpool devices\n  vkpool devices -d vulkan:0 --export my-gpu.json")
           .device("all")
           .output("text, json or markdown")
           .exporting(),
       devices_command},
      {Command(app, arguments, "policies", "List policies with their options and defaults",
               "  vkpool policies\n  vkpool policies -p plugin:path=libmine.so")
           .plugins()
           .output("text, json, csv or markdown"),
       policies_command},
      {Command(app, arguments, "manual", "Print the man page, or a shell's completion script",
               "  vkpool manual man > vkpool.1\n  source <(vkpool manual bash)")
           .manual(manual_kind),
       manual_command},
  };

  // What follows -- is another program's, and may look like any of our options and commands.
  if (argc > 1 && argv[1] == std::string_view("record")) {
    char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
    arguments.command.assign(std::min(dashes + 1, argv + argc), argv + argc);
    argc = static_cast<int>(dashes - argv);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return kExitOk;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    fail("{}; see vkpool {}--help", error.what(),
         chosen.empty() ? "" : chosen.front()->get_name() + " ");
  }
  if (app.remaining_size(true) > 0) refuse_extras(app);
  for (const auto& [command, run] : commands) {
    if (command.chosen()) return run(arguments);
  }
  std::fputs(app.help().c_str(), stderr);
  return kExitBadInput;
}

}  // namespace vkpool
