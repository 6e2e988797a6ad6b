#include "run/check_policy.h"

#include <sstream>

#include "conformance/shrink.h"
#include "core/error.h"
#include "core/stopwatch.h"
#include "core/text.h"
#include "run/setup.h"
#include "system/process.h"

namespace vkpool {
namespace {

TestOutcome try_isolated(const TestCase& test, const PolicyFactory& policy) {
  // A whole trial takes milliseconds.
  constexpr unsigned kSecondsForHang = 3;
  const Isolated outcome = run_isolated(
      [&] {
        const TestOutcome finding = run_test_case(test, policy);
        return fmt::format("{}\n{}\n{}", finding.placed, printable(finding.fault),
                           printable(finding.refusal));
      },
      kSecondsForHang);
  if (!outcome.returned) return {outcome.text};
  TestOutcome finding;
  std::istringstream lines(outcome.text);
  (lines >> finding.placed).ignore();
  std::getline(std::getline(lines, finding.fault), finding.refusal);
  return finding;
}

}  // namespace

CheckPolicyReport run_check_policy(const std::string& name, const CheckPolicyRequest& request,
                                   Observer& observer) {
  const NamedPolicy policy = parse_policies({name}, {}, observer).front();
  if (!policy.factory.create)
    fail("{} is not an online policy, so there is nothing to check", quote(policy.name));

  CheckPolicyReport report;
  for (uint64_t number = 0; number < request.trials && !report.failing_case; ++number) {
    observer.progress(policy.name, fraction(number, request.trials));
    const TestCase test = make_test_case(request.seed + number);
    const TestOutcome outcome = try_isolated(test, policy.factory);
    report.placed_requests += outcome.placed;
    report.finished_trials += outcome.refusal.empty() ? 1 : 0;
    if (report.first_refusal.empty()) report.first_refusal = outcome.refusal;
    if (outcome.fault.empty()) continue;

    report.fault = outcome.fault;
    constexpr double kMostShrinkingSeconds = 60;
    const Stopwatch watch;
    report.failing_case = shrink(test, [&](const TestCase& candidate) {
      if (watch.seconds() > kMostShrinkingSeconds) return false;
      observer.progress("shrinking a failing trace", watch.seconds() / kMostShrinkingSeconds);
      const std::string fault = try_isolated(candidate, policy.factory).fault;
      if (!fault.empty()) report.fault = fault;
      return !fault.empty();
    });
  }
  return report;
}

}  // namespace vkpool
