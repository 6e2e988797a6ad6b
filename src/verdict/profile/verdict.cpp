#include <array>

#include "advice/caveats.h"
#include "advice/continuation.h"
#include "core/text.h"
#include "core/units.h"
#include "verdict/profile/finding_writer.h"

namespace vkpool {
namespace {

std::vector<Finding> main_findings(const ProfileReport& report, size_t most_for_a_policy) {
  std::vector<Finding> findings = trace_findings(report);
  for (const PolicyProfile& policy : report.policies) {
    std::vector<Finding> own = policy_findings(report, policy);
    own.resize(std::min(own.size(), most_for_a_policy));
    std::ranges::move(own, std::back_inserter(findings));
  }
  return findings;
}

}  // namespace

std::string FindingWriter::describe_pin(uint32_t request) const {
  const uint32_t tag = index_.tag(request);
  return fmt::format("the {} request with id {} ({}event {})", format_size(index_.bytes(request)),
                     index_.trace().id_text(index_.trace().requests[request].id),
                     tag == 0 ? "" : quote(index_.tag_name(tag)) + ", ", index_.born(request));
}

std::string describe_cause(Cause cause) {
  constexpr std::array<const char*, kCauseCount> kTexts{"first of its kind",
                                                        "all of its kind in use",
                                                        "larger than anything cached",
                                                        "enough free bytes but no hole",
                                                        "a hole was passed over",
                                                        "separate",
                                                        "dropped by clear or eviction",
                                                        "the room is another stream's",
                                                        "the room is lost to rounding"};
  return kTexts[static_cast<size_t>(cause)];
}

std::optional<LeakOutlook> leak_outlook(const ProfileReport& report) {
  uint64_t heap = 0;
  for (const MemoryHeap& each : report.run.device.heaps)
    heap = std::max(heap, each.device_local ? each.size : 0);
  const uint64_t limit =
      std::min(report.budget.value_or(kUnlimited), heap == 0 ? kUnlimited : heap);
  const Pile& leaked = report.trace.leaks.leaked;
  if (leaked.count == 0 || limit == kUnlimited) return std::nullopt;
  const uint64_t room = limit - std::min(limit, report.index.peak_bytes());
  return LeakOutlook{limit == report.budget, limit,
                     room / std::max<uint64_t>(leaked.bytes_per_repetition(), 1)};
}

std::vector<Finding> verdict(const ProfileReport& report) {
  std::vector<Finding> findings = refusal_findings(report);
  std::ranges::move(main_findings(report, SIZE_MAX), std::back_inserter(findings));
  return findings;
}

std::vector<Finding> verdict_to_show(const ProfileReport& report, bool brief) {
  std::vector<Finding> findings =
      main_findings(report, brief && report.policies.size() > 2 ? 1 : SIZE_MAX);
  std::erase_if(findings,
                [](const Finding& finding) { return finding.kind == caveat_kind::kCutShort; });
  // The brief form lists the findings under each policy's name, so it keeps their order.
  if (!brief)
    std::stable_partition(findings.begin(), findings.end(),
                          [](const Finding& each) { return each.kind == "failure"; });
  return findings;
}

std::vector<Caveat> profile_caveats(const ProfileReport& report) {
  const Trace& trace = report.index.trace();
  std::vector<Caveat> caveats = report.run.traces.front().results.empty()
                                    ? gather_caveats(trace)
                                    : gather_caveats(report.run.traces);
  if (!report.trace.growing.empty())
    caveats.emplace_back(growth_caveat(report.index, report.trace.growing)).trace = trace.name;
  return caveats;
}

}  // namespace vkpool
