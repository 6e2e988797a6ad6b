#include <filesystem>
#include <sstream>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/error.h"
#include "core/process.h"
#include "core/stopwatch.h"
#include "core/system.h"
#include "sim/profile.h"
#include "trials/shrink.h"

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

TrialOutcome try_isolated(const Trial& trial, const PolicyFactory& policy) {
  // A whole trial takes milliseconds.
  constexpr unsigned kSecondsForHang = 3;
  const Isolated outcome = run_isolated(
      [&] {
        const TrialOutcome finding = try_policy(trial, policy);
        return fmt::format("{}\n{}\n{}", finding.placed, printable(finding.fault),
                           printable(finding.refusal));
      },
      kSecondsForHang);
  if (!outcome.returned) return {outcome.text};
  TrialOutcome finding;
  std::istringstream lines(outcome.text);
  (lines >> finding.placed).ignore();
  std::getline(std::getline(lines, finding.fault), finding.refusal);
  return finding;
}

ExitCode conclude(const Document& document, ExitCode code) {
  print(render_text(document, use_colour(standard_output())));
  return code;
}

}  // namespace

ExitCode check_policy_command(const Arguments& arguments) {
  const uint64_t trials = arguments.trials.value_or(500);
  const NamedPolicy policy = parse_policies(arguments.policies, {}).front();
  if (!policy.factory.create)
    fail("{} is not an online policy, so there is nothing to check", quote(policy.name));
  const std::string file = arguments.output.file.value_or("check-policy.json");
  require_writable(file);

  ProgressBar bar;
  uint64_t placed = 0;
  uint64_t finished = 0;
  std::string refusal;
  for (uint64_t number = 0; number < trials; ++number) {
    bar.update(policy.name, fraction(number, trials));
    const Trial trial = make_trial(arguments.seed + number);
    TrialOutcome finding = try_isolated(trial, policy.factory);
    placed += finding.placed;
    finished += finding.refusal.empty() ? 1 : 0;
    if (refusal.empty()) refusal = finding.refusal;
    if (finding.fault.empty()) continue;

    constexpr double kMostShrinkingSeconds = 60;
    const Stopwatch watch;
    const Trial small = shrink(trial, [&](const Trial& candidate) {
      if (watch.seconds() > kMostShrinkingSeconds) return false;
      bar.update("shrinking a failing trace", watch.seconds() / kMostShrinkingSeconds);
      const TrialOutcome found = try_isolated(candidate, policy.factory);
      if (!found.fault.empty()) finding = found;
      return !found.fault.empty();
    });
    bar.erase();
    return conclude(report_fault(arguments, small, finding.fault, file), kExitFailed);
  }
  bar.erase();
  const std::string extent = fmt::format("It placed {}, and ran to the end in {} of {}.",
                                         format_counted(placed, "request"), format_count(finished),
                                         format_counted(trials, "trial"));
  if (placed < trials) {
    return conclude({Heading{policy.name + " placed too little to be checked"},
                     Paragraph{extent + " The first refusal: " + refusal, Tone::bad}},
                    kExitFailed);
  }
  return conclude({Paragraph{policy.name + " passed: every placement and release was legal, every "
                                           "failure had a cause, and every replay repeated.",
                             Tone::good},
                   Paragraph{extent}},
                  kExitOk);
}

}  // namespace vkpool
