#include <algorithm>
#include <cmath>

#include "verdict/gate.h"

namespace vkpool {
namespace {

std::string signed_size(double bytes) {
  return (bytes < 0 ? "-" : "+") +
         format_size(static_cast<uint64_t>(std::min(std::abs(bytes), 0x1p63)));
}

std::string describe_shift(const Shift& shift) {
  std::vector<std::string> facts;
  const auto rise = [&](uint64_t Contribution::*member) { return shift.rise(member); };
  const char* at_least = shift.estimated ? "at least " : "";
  const auto add_size = [&](uint64_t Contribution::*member, const char* what) {
    if (rise(member) > 0)
      facts.push_back(fmt::format("{}+{} {}", at_least, format_size(rise(member)), what));
  };
  if (shift.before.requests == 0 && !shift.estimated) {
    facts.emplace_back("new");
  } else if (rise(&Contribution::shapes) > 0) {
    facts.push_back(fmt::format("{} → {} shapes", format_count(shift.before.shapes),
                                format_count(shift.after.shapes)));
  }
  if (const uint64_t misses = rise(&Contribution::misses); misses > 0) {
    facts.push_back(
        fmt::format("{}+{} {}", at_least, format_count(misses), misses == 1 ? "miss" : "misses"));
  }
  if (const uint64_t binds = rise(&Contribution::binds); binds > 0)
    facts.push_back(fmt::format("{}+{}", at_least, format_counted(binds, "bind")));
  add_size(&Contribution::most_live, "live at once");
  add_size(&Contribution::reserved_at_peak, "reserved at the peak");
  add_size(&Contribution::live_at_end, "live at the end");
  add_size(&Contribution::leaked, "leaked");
  return fmt::format("{} ({})", quote(shift.name),
                     facts.empty() ? "its requests changed" : join(facts));
}

std::string list_suspects(const std::vector<Shift>& shifts, Metric metric) {
  std::vector<std::string> described;
  for (const Shift& shift : suspects(shifts, metric)) described.push_back(describe_shift(shift));
  return join(described, "; ");
}

}  // namespace

std::vector<std::string> describe_suspects(const Explanation& explanation, Metric metric) {
  std::vector<std::string> lines;
  for (const auto& [kind, shifts] :
       {std::pair("tag", &explanation.tags), {"shape", &explanation.shapes}}) {
    const std::string list = list_suspects(*shifts, metric);
    if (!list.empty()) lines.push_back(fmt::format("By {}: {}.", kind, list));
  }
  return lines;
}

std::vector<std::string> describe_failure(const Judgement& judgement, const Check& check) {
  std::vector<std::string> lines{check.message + '.'};
  if (check.outcome != Check::Outcome::broken) return lines;
  std::vector<std::string> blame;
  if (judgement.explanation) blame = describe_suspects(*judgement.explanation, check.gauge.metric);
  if (blame.empty() &&
      (check.breaks_absolute || !judgement.explanation || !judgement.explanation->has_names)) {
    // Nothing is known to have grown, so the largest are named.
    const Explanation from_nothing = explain({.summary = Summary{}}, judgement.run);
    std::vector<std::string> names;
    for (const Shift& shift : suspects(from_nothing.tags, check.gauge.metric))
      names.push_back(shift.name);
    if (!names.empty())
      blame = {fmt::format("The tags that weigh most: {}.", list_names(names, names.size()))};
  }
  lines.insert(lines.end(), blame.begin(), blame.end());
  if (const auto& spot = check.first_over) {
    lines.push_back(fmt::format("First over the limit at event {}{}.", spot->event,
                                spot->request.empty() ? "" : ": " + spot->request));
  }
  return lines;
}

std::vector<std::string> describe_explanation(const Explanation& explanation) {
  std::vector<std::string> lines;
  const double demand = explanation.demand_bytes;
  const double waste = explanation.waste_bytes;
  if (demand != 0 || waste != 0) {
    const auto part = [](const char* verb, double bytes) {
      if (bytes == 0) return fmt::format("{} the same", verb);
      return fmt::format("{} {} ({})", verb, bytes > 0 ? "more" : "less", signed_size(bytes));
    };
    lines.push_back(fmt::format("The footprint changed by {}: {}, and {}.",
                                signed_size(demand + waste), part("the program asks for", demand),
                                part("the allocator wastes", waste)));
  }
  if (explanation.length_changed()) {
    lines.push_back(
        fmt::format("The run has {} where it had {}. Length alone moves reuse, so record the same "
                    "steps each time.",
                    format_counted(explanation.requests_after, "request"),
                    format_count(explanation.requests_before)));
  }
  if (!explanation.has_names) {
    lines.emplace_back(
        "The baseline is a plain report, so it cannot say who changed; --update makes one that "
        "can.");
  } else if (!explanation.trace_changed) {
    lines.emplace_back("The requests are the same as before.");
  }
  return lines;
}

}  // namespace vkpool
