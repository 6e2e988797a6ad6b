#include "run/check_policy.h"

#include "conformance/shrink.h"
#include "core/error.h"
#include "core/stopwatch.h"
#include "core/text.h"
#include "run/setup.h"
#include "run/trials.h"

namespace vkpool {
namespace {

std::string fault_in_fresh_process(const TestCase& test, const std::vector<std::string>& command) {
  return run_trials(command, {&test, 1}).outcomes.front().fault;
}

void shrink_fault(const TestCase& test, const std::vector<std::string>& command,
                  CheckPolicyReport& report, Observer& observer) {
  constexpr double kMostSeconds = 60;
  const Stopwatch watch;
  report.failing_case = shrink(test, [&](const TestCase& candidate) {
    if (watch.seconds() > kMostSeconds) return false;
    observer.progress("shrinking a failing trace", watch.seconds() / kMostSeconds);
    const std::string fault = fault_in_fresh_process(candidate, command);
    if (!fault.empty()) report.fault = fault;
    return !fault.empty();
  });
}

/// The last lines may be those of the policy's own assertion.
void show_last_lines(std::string_view messages, Observer& observer) {
  constexpr size_t kMostLines = 10;
  const auto lines = split(messages, "\r\n");
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), kMostLines)))
    observer.note(fmt::format("the policy printed: {}", line));
}

}  // namespace

CheckPolicyReport run_check_policy(const std::string& name, const CheckPolicyRequest& request,
                                   Observer& observer) {
  const NamedPolicy policy = parse_policies({name}, {}, observer).front();
  if (!policy.factory.create)
    fail("{} is not an online policy, so there is nothing to check", quote(policy.name));

  std::vector<std::string> command = request.trial_command;
  command.push_back(name);
  // Starting a process takes longer than a trial, so each serves several.
  constexpr uint64_t kTrialsInAProcess = 25;
  CheckPolicyReport report;
  for (uint64_t number = 0; number < request.trials && report.fault.empty();) {
    const uint64_t first_seed = request.seed + number;
    observer.progress(policy.name, fraction(number, request.trials));
    std::vector<TestCase> tests;
    while (tests.size() < kTrialsInAProcess && number < request.trials)
      tests.push_back(make_test_case(request.seed + number++));
    const auto [outcomes, messages] = run_trials(command, tests);
    for (const TestOutcome& outcome : outcomes) {
      report.placed_requests += outcome.placed;
      report.finished_trials += outcome.refusal.empty() ? 1 : 0;
      if (report.first_refusal.empty()) report.first_refusal = outcome.refusal;
    }
    report.fault = outcomes.back().fault;
    if (report.fault.empty()) continue;
    show_last_lines(messages, observer);
    const TestCase& last = tests[outcomes.size() - 1];
    if (fault_in_fresh_process(last, command).empty()) {
      report.failing_trials = {first_seed, outcomes.size()};
    } else {
      shrink_fault(last, command, report, observer);
    }
  }
  return report;
}

}  // namespace vkpool
