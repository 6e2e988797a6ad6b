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
#include "run/trials.h"
#include "system/platform.h"
#include "system/terminal.h"
#include "system/this_process.h"
#include "system/wildcards.h"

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
  const std::string option = extra.substr(0, extra.find('='));
  // What limits an allocator in every other command has this counterpart in a plan.
  const auto guess = option == "--budget" && command.get_name() == "plan"
                         ? std::optional<std::string>("--capacity")
                         : closest(option, names);
  fail("unexpected argument {}: {}", quote(extra),
       guess ? fmt::format("did you mean '{}'?", *guess)
             : fmt::format("see vkpool {}--help", chosen.empty() ? "" : command.get_name() + " "));
}

/// cmd.exe knows no single quotes, which the manual and the commands in reports use.
std::vector<std::string> join_single_quoted(const std::vector<std::string>& words) {
  std::vector<std::string> joined;
  for (auto first = words.begin(); first != words.end(); ++first) {
    const size_t start = first->starts_with("--") ? first->find('=') + 1 : 0;
    const auto last = std::find_if(first, words.end(), [&](const std::string& word) {
      return word.ends_with('\'') && (&word != &*first || word.size() > start + 1);
    });
    if ((*first)[start] != '\'' || last == words.end()) {
      joined.push_back(*first);
      continue;
    }
    std::string quoted = join({first, last + 1}, " ");
    quoted.erase(start, 1).pop_back();
    joined.push_back(replace_all(quoted, R"('\'')", "'"));
    first = last;
  }
  return joined;
}

}  // namespace

ExitCode run_command_line(std::vector<std::string> words) {
  if (words.empty()) words.emplace_back("vkpool");
  Arguments arguments{own_command(words.front())};
  words.erase(words.begin());
  if (words.size() == 2 && words.front() == kServeTrials) {
    serve_trials(words.back());
    return kExitOk;
  }

  CLI::App app("Replay GPU memory traces against allocator policies, and see what each costs.",
               "vkpool");
  app.set_version_flag("--version", "vkpool " VKPOOL_VERSION);
  app.get_formatter()->column_width(36);
  // On Windows, CLI11 would take the path /traces for an option.
  app.allow_windows_style_options(false);
  app.allow_extras()->require_subcommand(0, 1);
  app.footer(
      "Example:\n  vkpool record -o trace.json -- vkcube --c 100\n  vkpool compare trace.json\n\n"
      "Exit codes: 0 done, 1 a limit or a check failed, 2 bad usage or input, 3 no device");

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
  if (!words.empty() && words.front() == "record") {
    const auto dashes = std::ranges::find(words, "--");
    if (dashes != words.end()) arguments.command.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  // "help replay" is "replay --help".
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (kIsWindows) words = join_single_quoted(words);
  try {
    // CLI11 takes them last first.
    app.parse(std::vector(words.rbegin(), words.rend()));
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
  arguments.run.traces = expand_wildcards(arguments.run.traces);
  arguments.reports = expand_wildcards(arguments.reports);
  for (const auto& [command, run] : commands) {
    if (!command.chosen()) continue;
    const bool writes_trace = app.got_subcommand("convert") || app.got_subcommand("record");
    require_separate_files(arguments, writes_trace);
    const bool shares_terminal =
        app.got_subcommand("record") ||
        (is_terminal(stdin) && std::ranges::count(arguments.run.traces, "-") > 0);
    const ProgressLine progress(!shares_terminal);
    return run(arguments);
  }
  std::fputs(app.help().c_str(), stderr);
  return kExitBadInput;
}

}  // namespace vkpool
