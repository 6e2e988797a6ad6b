#include <filesystem>

#include "check/shrink.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "core/error.h"
#include "core/process.h"
#include "core/stopwatch.h"
#include "core/system.h"
#include "sim/profile.h"

namespace vkpool {
namespace {

/// Writes the trial out, and says how to see the fault again.
Document report_fault(const Arguments& arguments, const Trial& trial, const std::string& fault,
                      const std::string& file) {
  const std::string trace = trial.trace_json();
  write_whole_file(file, trace);
  std::string device = "sim";
  if (trial.device) {
    const std::string profile = std::filesystem::path(file).replace_extension("device.json");
    write_whole_file(profile, profile_text({*trial.device}));
    device += ':' + profile;
  }
  Document document{Heading{arguments.policies.front() + " has a fault"},
                    Paragraph{fault, Tone::bad},
                    Paragraph{fmt::format("The shrunk trace is in {}:", file)}};
  constexpr size_t kMostShown = 20;
  const auto lines = split(trace, "\n");
  for (size_t line = 1; line + 1 < lines.size() && line <= kMostShown; ++line)
    document.emplace_back(Code{std::string(lines[line])});
  append(document,
         {Paragraph{"To see it again:"},
          Code{fmt::format("{} replay {} -d {} -p {}{}", shell_word(arguments.program),
                           shell_word(file), shell_word(device),
                           shell_word(arguments.policies.front()),
                           trial.budget ? fmt::format(" --budget {}", *trial.budget) : "")}});
  return document;
}

}  // namespace

ExitCode check_policy_command(const Arguments& arguments) {
  const NamedPolicy policy = parse_policies(arguments.policies, {}).front();
  if (!policy.factory.create)
    fail("{} is not an online policy, so there is nothing to check", quote(policy.name));
  const std::string file = arguments.output.file.value_or("check-policy.json");
  require_writable(file);

  // A whole trial takes milliseconds.
  constexpr unsigned kSecondsForHang = 3;
  const auto fault_in = [&](const Trial& trial) {
    return run_isolated([&] { return find_fault(trial, policy.factory); }, kSecondsForHang);
  };
  ProgressBar bar;
  for (uint64_t number = 0; number < arguments.trials; ++number) {
    bar.update(policy.name, fraction(number, arguments.trials));
    const Trial trial = make_trial(arguments.seed + number);
    std::string fault = fault_in(trial);
    if (fault.empty()) continue;

    constexpr double kMostShrinkingSeconds = 60;
    const Stopwatch watch;
    const Trial small = shrink(trial, [&](const Trial& candidate) {
      const std::string found = watch.seconds() < kMostShrinkingSeconds ? fault_in(candidate) : "";
      if (!found.empty()) fault = found;
      return !found.empty();
    });
    bar.erase();
    print(render_text(report_fault(arguments, small, fault, file), use_colour(stdout)));
    return kExitFailed;
  }
  bar.erase();
  print(render_text({Paragraph{fmt::format("{} passed {}: every placement and release was legal, "
                                           "every failure had a cause, and every replay repeated.",
                                           policy.name, format_counted(arguments.trials, "trial")),
                               Tone::good}},
                    use_colour(stdout)));
  return kExitOk;
}

}  // namespace vkpool
