#include <CLI/CLI.hpp>

#include <sstream>

#include "cli/command_options.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/files.h"
#include "cli/manual.h"
#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"
#include "system/terminal.h"

namespace vkpool {
namespace {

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
      "Example:\n  vkpool record -o trace.json -- vkcube --c 100\n  vkpool compare trace.json\n\n"
      "Exit codes: 0 done, 1 a limit or a check failed, 2 bad usage or input, 3 no device");

  Arguments arguments{argc > 0 ? argv[0] : "vkpool"};
  std::string manual_kind;
  std::vector<std::pair<Command, std::function<ExitCode(const Arguments&)>>> commands;
  const auto manual_command = [&](const Arguments& /*arguments*/) {
    std::vector<CommandHelp> helps;
    helps.reserve(commands.size());
    for (const auto& [command, run] : commands) helps.push_back(command.help());
    print(write_manual(manual_kind, helps));
    return kExitOk;
  };
  const Command::Words every_format{"text", "json", "csv", "markdown", "html"};
  commands = decltype(commands){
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
           .output(every_format)
           .timeline(),
       replay_command},
      {Command(app, arguments, "compare", "Rank policies over traces, and recommend one",
               "  vkpool compare traces\n"
               "  vkpool compare traces -o report.html\n"
               "  vkpool compare a.json b.json -p bump -p bump:chunk=16MB --min-reuse-rate 99%")
           .traces("Traces, or folders of them")
           .policies("all of them")
           .wanted_reuse()
           .with_plan()
           .device("sim; repeatable")
           .verification()
           .jobs()
           .sharding()
           .output(every_format)
           .timeline(),
       compare_command},
      {Command(app, arguments, "tune",
               "Search a policy's options for the best trade of footprint and reuse",
               "  vkpool tune traces -p halide-block --min-reuse-rate 99%\n"
               "  vkpool tune trace.json -p bump --vary chunk=1MB..256MB -o curve.html\n"
               "  vkpool tune trace.json -p torch-caching --max-footprint 2GB")
           .traces("Traces, or folders of them")
           .policies("")
           .search()
           .device("sim")
           .jobs()
           .sharding()
           .output(every_format),
       tune_command},
      {Command(app, arguments, "merge", "Join the shards of a compare or a tune",
               "  parallel vkpool compare traces --shard {}/4 -o shard{}.json ::: 1 2 3 4\n"
               "  vkpool merge shard*.json -o report.html")
           .shard_reports()
           .output(every_format),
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
           .output(every_format)
           .top()
           .timeline(),
       profile_command},
      {Command(app, arguments, "what-if", "Change a trace, and show what that would save",
               "  vkpool what-if trace.json --scale 'kv cache=0.5' -d sim:mali-g710\n"
               "  vkpool what-if trace.json --delay '*=1' --alias ssao,bloom -p vma\n"
               "  vkpool what-if trace.json --offload 'optimizer state' --save changed.json")
           .traces("One trace")
           .changes()
           .policies("torch-caching for PyTorch, else as in replay")
           .device("sim; repeatable")
           .verification()
           .output(every_format)
           .changed_output(),
       what_if_command},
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
           .output(every_format)
           .ci_files(),
       gate_command},
      {Command(app, arguments, "diff", "Explain how two traces, or two policies on one, differ",
               "  vkpool diff old.json new.json -p bump\n"
               "  vkpool diff trace.json -p size-multimap -p bump")
           .traces("Two traces, or one with two policies")
           .policies("shape-pool, size-multimap, bump")
           .device("sim")
           .output({"text", "json", "markdown", "html"}),
       diff_command},
      {Command(app, arguments, "plan", "Give every request an offset in one arena, ahead of time",
               "  vkpool plan trace.json --phase 'step 3' -o plan.h\n"
               "  vkpool plan model.onnx --dim batch=1 -o arena.h\n"
               "  vkpool plan lifetimes.csv --capacity 1MB -o plan.csv\n"
               "  vkpool plan --check plan.csv")
           .sources("A trace, an ONNX model, or minimalloc's CSV")
           .assumed_memory()
           .planning()
           .device("sim")
           .output({"text", "json", "csv", "header", "markdown", "html"}),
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
           .output({"text", "json", "markdown"})
           .exporting(),
       devices_command},
      {Command(app, arguments, "policies", "List policies with their options and defaults",
               "  vkpool policies\n  vkpool policies -p plugin:path=libmine.so")
           .plugins()
           .output({"text", "json", "csv", "markdown"}),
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
  // "help replay" is "replay --help".
  std::string help_flag = "--help";
  if (argc > 1 && argv[1] == std::string_view("help")) {
    std::rotate(argv + 1, argv + 2, argv + argc);
    argv[argc - 1] = help_flag.data();
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream answer;
    app.exit(request, answer);
    print(answer.str());
    return kExitOk;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    fail("{}; see vkpool {}--help", error.what(),
         chosen.empty() ? "" : chosen.front()->get_name() + " ");
  }
  if (app.remaining_size(true) > 0) refuse_extras(app);
  for (const auto& [command, run] : commands) {
    if (!command.chosen()) continue;
    const bool writes_trace = app.got_subcommand("convert") || app.got_subcommand("record");
    require_separate_files(arguments, writes_trace);
    const bool shares_terminal =
        app.got_subcommand("record") ||
        (is_terminal(stdin) && std::ranges::count(arguments.run.traces, "-") > 0);
    // `check-policy` forks, which a thread would make unsafe.
    const ProgressLine progress(!shares_terminal && !app.got_subcommand("check-policy"));
    return run(arguments);
  }
  std::fputs(app.help().c_str(), stderr);
  return kExitBadInput;
}

}  // namespace vkpool
