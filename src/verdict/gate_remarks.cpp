#include <algorithm>
#include <set>

#include "verdict/gate.h"

namespace vkpool {
namespace {

/// Reports a rise in the live peak, which a pool's spare room can hide until a later rise takes a
/// whole new block.
void remark_on_live_peaks(const GateReport& report, std::vector<Finding>& list) {
  constexpr Ratio kWorthAWord{10'000'000};
  const Gauge gauge{Metric::live_peak};
  std::set<std::string> told;
  for (const Judgement& judgement : report.judgements) {
    if (judgement.baseline == nullptr || !judgement.passed()) continue;
    const Fraction now{judgement.run.result.figures.peak_live_bytes};
    const Fraction then{judgement.baseline->result.figures.peak_live_bytes};
    const bool rose = then.grown_by(kWorthAWord) < now;
    const bool fell = now.grown_by(kWorthAWord) < then && !judgement.baseline->widened_overhead;
    if (!(rose || fell) || !told.insert(judgement.run.result.trace).second) continue;
    list.push_back(
        {fmt::format("The live peak of {} went from {} to {} ({}).{}", judgement.run.result.trace,
                     gauge.format(then), gauge.format(now), gauge.format_change(then, now),
                     rose ? " --max-live-peak-growth limits that." : ""),
         rose ? Severity::warning : Severity::info});
  }
}

/// Two runs of a threaded program differ, in order and a little in their requests.
void remark_on_noise(const GateReport& report, std::vector<Finding>& list) {
  std::set<std::string> told;
  for (const Judgement& judgement : report.judgements) {
    const auto& explanation = judgement.explanation;
    if (judgement.passed() || judgement.problem || !explanation || !explanation->trace_changed ||
        explanation->length_changed() ||
        std::ranges::any_of(judgement.checks, &Check::breaks_absolute))
      continue;
    const bool only_order = judgement.differs_only_in_order();
    const auto has_grown = [&](uint64_t Figures::*figure) {
      return Fraction{judgement.baseline->result.figures.*figure}.grown_by(
                 kDefaultFootprintGrowth) < Fraction{judgement.run.result.figures.*figure};
    };
    if ((!only_order &&
         (has_grown(&Figures::peak_live_bytes) || has_grown(&Figures::final_live_bytes))) ||
        !told.insert(judgement.run.result.trace).second)
      continue;
    list.push_back(
        {fmt::format("{} {}. If the program did not change, that is noise: run the gate on a few "
                     "recordings with --update --widen.",
                     judgement.run.result.trace,
                     only_order ? "differs from the baseline's trace only in order"
                                : "asks for about as much as the baseline's trace")});
  }
}

}  // namespace

std::vector<Finding> gate_remarks(const GateReport& report) {
  std::vector<Finding> list;
  for (const Problem& problem : report.problems) {
    list.push_back(
        {(problem.trace.empty() ? "" : describe_subject(problem) + ": ") + problem.message,
         Severity::bad});
  }
  std::string warned;
  for (const Judgement& judgement : report.judgements) {
    if (!judgement.newly_leaks() ||
        std::exchange(warned, judgement.run.result.trace) == judgement.run.result.trace)
      continue;
    std::vector<std::string> names;
    for (const Shift& shift : suspects(judgement.explanation->tags, Metric::leak))
      names.push_back(shift.name);
    list.push_back(
        {fmt::format("{} has begun to leak: {} pile up{}. --max-leak 0 fails on any leak.", warned,
                     format_size(judgement.run.summary->leaked_bytes.value_or(0)),
                     names.empty() ? "" : ", from " + list_names(names, names.size())),
         Severity::warning});
  }
  warned.clear();
  for (const Judgement& judgement : report.judgements) {
    const auto& explanation = judgement.explanation;
    if (!judgement.passed() || !explanation || !explanation->length_changed() || report.updating ||
        std::exchange(warned, judgement.run.result.trace) == judgement.run.result.trace)
      continue;
    list.push_back(
        {fmt::format("{} has {} where the baseline has {}; check that it recorded the same steps.",
                     warned, format_counted(explanation->requests_after, "request"),
                     format_count(explanation->requests_before)),
         Severity::warning});
  }
  remark_on_live_peaks(report, list);
  remark_on_noise(report, list);
  if (report.skipped_entries > 0 && !report.updating) {
    list.push_back({fmt::format("Not part of this run (--partial): {} of the baseline.",
                                format_counted(report.skipped_entries, "result"))});
  }
  if (!report.judgements.empty() && !report.judgements.front().run.result.checked) {
    list.push_back({"Placements were not checked for overlap or granularity (--no-check).",
                    Severity::warning});
  }
  if (std::ranges::any_of(report.judgements,
                          [](const Judgement& each) { return each.run.result.estimate; })) {
    list.push_back(
        {"Figures on a profile without probed requirements are estimates.", Severity::aside});
  }
  return list;
}

}  // namespace vkpool
