#include <filesystem>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/error.h"
#include "core/path.h"
#include "sim/profile.h"
#include "system/files.h"
#include "system/this_process.h"

namespace vkpool {
namespace {

/// Writes the trial out, and says how to see the fault again.
Document report_fault(const Arguments& arguments, const TestCase& test, const std::string& fault,
                      const std::string& file) {
  const std::string trace = test.trace_json();
  write_whole_file(file, trace);
  std::string device = "sim";
  if (test.device) {
    const std::string profile = Path(file).replace_extension("device.json").string();
    write_whole_file(profile, profile_text({*test.device}));
    device += ':' + profile;
  }
  Document document{Heading{arguments.run.policies.front() + " has a fault"},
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
                           shell_word(arguments.run.policies.front()),
                           test.budget ? fmt::format(" --budget {}", *test.budget) : "")}});
  return document;
}

Document report_late_fault(const Arguments& arguments, const TrialRange& range,
                           const std::string& fault) {
  const std::string& policy = arguments.run.policies.front();
  return {
      Heading{policy + " has a fault"}, Paragraph{fault, Tone::bad},
      Paragraph{"The same trace passes in a fresh process. So the policy keeps state between "
                "its instances, damaged memory earlier, or fails by chance. To try again:"},
      Code{fmt::format("{} check-policy {} --seed {} --trials {}", shell_word(arguments.program),
                       shell_word(policy), range.seed, range.trials)}};
}

ExitCode print_with_code(const Document& document, ExitCode code) {
  print(render_text(document, use_colour(standard_output())));
  return code;
}

}  // namespace

ExitCode check_policy_command(const Arguments& arguments) {
  const std::string& policy = arguments.run.policies.front();
  const std::string file = arguments.output.file.value_or("check-policy.json");
  require_writable(file);
  CheckPolicyRequest request = arguments.check_policy;
  request.trial_command = {own_path().string(), kServeTrials};
  const CheckPolicyReport report =
      on_console([&](Observer& console) { return run_check_policy(policy, request, console); });
  if (report.failing_case)
    return print_with_code(report_fault(arguments, *report.failing_case, report.fault, file),
                           kExitFailed);
  if (report.failing_trials)
    return print_with_code(report_late_fault(arguments, *report.failing_trials, report.fault),
                           kExitFailed);

  const uint64_t trials = arguments.check_policy.trials;
  const std::string extent =
      fmt::format("It placed {}, and ran to the end in {} of {}.",
                  format_counted(report.placed_requests, "request"),
                  format_count(report.finished_trials), format_counted(trials, "trial"));
  if (report.placed_requests < trials) {
    return print_with_code(
        {Heading{policy + " placed too little to be checked"},
         Paragraph{extent + " The first refusal: " + report.first_refusal, Tone::bad}},
        kExitFailed);
  }
  return print_with_code(
      {Paragraph{policy + " passed: every placement and release was legal, every "
                          "failure had a cause, and every replay repeated.",
                 Tone::good},
       Paragraph{extent}},
      kExitOk);
}

}  // namespace vkpool
