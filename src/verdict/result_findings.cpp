#include "verdict/result_findings.h"

#include <fmt/format.h>

#include "core/units.h"
#include "verdict/torch_advice.h"
#include "verdict/wording.h"

namespace vkpool {
namespace {

void add_findings(const Result& result, std::vector<Finding>& items) {
  const auto add = [&](Severity severity, const std::string& text) {
    items.push_back({fmt::format("{}: {}", result.policy, text), severity});
  };
  if (result.failure) {
    add(Severity::bad,
        fmt::format("{} at event {}. {} {}", to_string(result.status()), result.failed_event,
                    describe_coverage(result), result.failure->message));
  }
  if (const auto heap = result.overfull_heap()) {
    const HeapUse& use = result.figures.heaps[*heap];
    add(Severity::bad,
        fmt::format("it does not fit: it would take {} of heap {}, which has {}",
                    format_size(use.peak_reserved_bytes), *heap, format_size(use.size)));
  }
  if (!result.policy_version.empty()) add(Severity::aside, result.policy_version);
  for (const std::string& limit : describe_sparse_limits(result)) add(Severity::info, limit);
  if (const auto& plan = result.plan; plan && !result.failure) {
    add(Severity::aside,
        (plan->optimal ? "proven optimal"
                       : "no plan can be under " + format_exact_size(plan->lower_bound_bytes)) +
            (result.driver ? fmt::format("; before the first request, planning took {:.1f} ms, and "
                                         "setting up memory and handles {:.1f} ms",
                                         plan->plan_seconds * 1000, plan->setup_seconds * 1000)
                           : ""));
  }
  if (result.fallback_requests > 0)
    add(Severity::warning,
        fmt::format("{} went to another heap, because the preferred one was full: up to {} at once",
                    format_counted(result.fallback_requests, "request"),
                    format_size(result.spilled_bytes)));
  for (const std::string& limit : result.broken_limits) add(Severity::bad, limit);
  if (result.validation_count() > 0) {
    add(Severity::bad,
        "the validation layer gave " + format_counted(result.validation_count(), "message"));
    for (const std::string& message : result.driver->validation_messages)
      add(Severity::info, message);
  }
  if (const uint64_t count = result.contents.unverified_requests; count > 0) {
    add(Severity::warning,
        format_counted(count, "image") +
            " not verified: neither a transfer nor a buffer can reach that memory");
  }
  if (const uint64_t count = result.contents.unfilled_requests; count > 0) {
    add(Severity::warning,
        format_counted(count, "image") + " not filled: the device cannot clear that usage");
  }
}

}  // namespace

std::vector<Finding> result_findings(const std::vector<Result>& results) {
  std::vector<Finding> list;
  for (const Result& result : results) add_findings(result, list);
  if (results.empty()) return list;
  if (const auto match = describe_match(results.front().model_check))
    list.push_back({*match, Severity::aside});
  if (results.front().estimate) {
    list.push_back(
        {"These are estimates: the profile does not say exactly what the driver requires of these "
         "resources.",
         Severity::aside});
  }
  if (!results.front().checked) {
    list.push_back({"Placements were not checked for overlap or granularity (--no-check).",
                    Severity::warning});
  }
  return list;
}

}  // namespace vkpool
