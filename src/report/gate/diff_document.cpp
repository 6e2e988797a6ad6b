#include "report/caveats.h"
#include "report/charts.h"
#include "report/gate/explaining.h"
#include "report/gate_report.h"
#include "report/result_cells.h"
#include "results/result_json.h"

namespace vkpool {
namespace {

Table side_by_side(const Difference& difference) {
  Table table{{{"", Align::left}, {"before"}, {"after"}, {"change"}}};
  const auto add = [&](const std::string& title, const Gauge& gauge, std::optional<Fraction> before,
                       std::optional<Fraction> after) {
    if (!before && !after) return;
    table.rows.push_back(
        {title, before ? gauge.format(*before) : kNoValue, after ? gauge.format(*after) : kNoValue,
         before && after && difference.comparable() ? gauge.format_change(*before, *after) : ""});
  };
  const Figures& before = difference.before.result.figures;
  const Figures& after = difference.after.result.figures;
  add("requests", {Metric::device_allocations}, Fraction{before.requests},
      Fraction{after.requests});
  for (const Gauge& gauge : all_gauges(before.heaps.size() > 1 ? before.heaps.size() : 0)) {
    if (is_bind_rate(gauge.metric) && difference.before.result.binds.binds == 0 &&
        difference.after.result.binds.binds == 0)
      continue;
    add(gauge.title(), gauge, gauge.read(difference.before), gauge.read(difference.after));
  }
  return table;
}

std::string describe_divergence(const char* title, const Divergence& divergence,
                                const Difference& difference) {
  if (!divergence.request.empty()) {
    return fmt::format("{} at event {}, which {}: {} {}; {} {}.", title,
                       divergence.before.event.value_or(0), divergence.request,
                       difference.before_label, divergence.before.action, difference.after_label,
                       divergence.after.action);
  }
  const auto side = [](const std::string& label, const Divergence::Side& each) {
    return fmt::format("{} {}{}", label, each.event ? fmt::format("at event {} ", *each.event) : "",
                       each.action);
  };
  return fmt::format("{}: {}; {}.", title, side(difference.before_label, divergence.before),
                     side(difference.after_label, divergence.after));
}

List describe_difference(const Difference& difference) {
  List list;
  for (const Measurement* side : {&difference.before, &difference.after}) {
    for (Paragraph& finding : list_of(result_findings({side->result})).items) {
      finding.text = (side == &difference.before ? "Before, " : "After, ") + finding.text;
      list.items.push_back(finding);
    }
  }
  std::vector<std::string> lines;
  if (difference.comparable()) lines = describe_explanation(difference.explanation);
  if (difference.first)
    lines.push_back(describe_divergence("First difference", *difference.first, difference));
  if (difference.first_in_memory)
    lines.push_back(describe_divergence("First difference in device memory",
                                        *difference.first_in_memory, difference));
  if (!difference.first) lines.emplace_back("No event differs.");
  for (const Metric metric : {Metric::footprint, Metric::reuse, Metric::live_at_end}) {
    const auto before = Gauge{metric}.read(difference.before);
    const auto after = Gauge{metric}.read(difference.after);
    if (!difference.comparable() || !before || !after ||
        !(is_reuse(metric) ? *after < *before : *before < *after))
      continue;
    for (const std::string& line : describe_suspects(difference.explanation, metric)) {
      if (std::ranges::count(lines, line) == 0) lines.push_back(line);
    }
  }
  for (const std::string& line : lines) list.items.push_back({line});
  add_caveats(gather_caveats(std::vector{&difference.before.result, &difference.after.result}),
              /*name_traces=*/true, list);
  return list;
}

Json divergence_json(const std::optional<Divergence>& divergence) {
  if (!divergence) return {};
  const auto side = [](const Divergence::Side& each) {
    return Json{{"event", or_null(each.event)}, {"action", each.action}};
  };
  return {{"before", side(divergence->before)}, {"after", side(divergence->after)}};
}

}  // namespace

Document diff_document(const DiffReport& report, Medium medium) {
  const Difference& first = report.differences.front();
  const std::vector<std::string> views =
      report.pages.size() == 1
          ? std::vector{report.subject}
          : std::vector{"Before: " + first.before_label, "After: " + first.after_label};
  Document document;
  for (const Difference& difference : report.differences) {
    const Result& result = difference.after.result;
    const bool two_traces = difference.before.result.policy == result.policy;
    append(document,
           {Heading{fmt::format("{} → {}, {}", difference.before_label, difference.after_label,
                                two_traces ? "under " + result.policy : "on " + result.trace)},
            Paragraph{"Device: " + describe_device(report.device), Tone::faint},
            side_by_side(difference), describe_difference(difference)});
    Pick where{{"view", views.back()}};
    if (two_traces) where.emplace_back("policy", result.policy);
    if (difference.comparable()) add_shift_tables(difference.explanation, where, document);
  }
  for (size_t side = views.size(); side-- > 0 && medium == Medium::page;) {
    if (report.pages[side])
      append(document, {Heading{views[side]}, explorer_chart(views[side], *report.pages[side])});
  }
  return document;
}

std::string diff_json(const std::vector<Difference>& differences) {
  Json json{{"format", "vkpool-diff"}, {"version", 1}, {"differences", Json::array()}};
  std::vector<const Result*> results;
  for (const Difference& difference : differences) {
    results.insert(results.end(), {&difference.before.result, &difference.after.result});
    json["differences"].push_back(
        {{"before", to_json(difference.before.result)},
         {"after", to_json(difference.after.result)},
         {"first_difference", divergence_json(difference.first)},
         {"first_difference_in_memory", divergence_json(difference.first_in_memory)},
         {"explanation", difference.comparable() ? to_json(difference.explanation) : Json()}});
  }
  json["caveats"] = caveats_json(gather_caveats(results));
  return dump_json(json);
}

}  // namespace vkpool
