#include <algorithm>
#include <set>

#include "report/caveats.h"
#include "report/cells.h"
#include "report/fit_document.h"
#include "report/gate/explaining.h"
#include "report/gate_report.h"
#include "report/json.h"

namespace vkpool {
namespace {

void add_figure(const Judgement& judgement, Metric metric, std::vector<Cell>& row) {
  const Gauge gauge{metric};
  const auto now = gauge.read(judgement.run);
  const auto then = judgement.baseline != nullptr ? gauge.read(*judgement.baseline) : std::nullopt;
  const bool broken = std::ranges::any_of(judgement.checks, [&](const Check& check) {
    return check.gauge.metric == metric && check.failed();
  });
  Cell& value =
      row.emplace_back(now ? gauge.format(*now) : kNoValue, broken ? Tone::bad : Tone::plain);
  value.value = now.value_or(Fraction{}).value();
  row.emplace_back(now && then ? gauge.format_change(*then, *now) : "",
                   broken ? Tone::bad : Tone::faint);
}

Table overview_table(const GateReport& report) {
  Table table{{name_column("trace"),
               {"policy", Align::left},
               {"reuse"},
               {"change"},
               {"footprint"},
               {"change"},
               {"live at the end"},
               {"change"},
               {"result", Align::left}}};
  for (const bool passed : {false, true}) {
    for (const Judgement& judgement : report.judgements) {
      if (judgement.passed() != passed) continue;
      std::vector<Cell> row{
          judgement.run.result.trace,
          policy_on_device(judgement.run.result.policy, judgement.run.result.device)};
      for (const Metric metric : {Metric::reuse, Metric::footprint, Metric::live_at_end})
        add_figure(judgement, metric, row);
      const char* good = judgement.improved() ? "improved" : "ok";
      row.push_back(passed ? Cell(good, Tone::good) : Cell("FAILED", Tone::bad));
      table.rows.push_back(std::move(row));
    }
  }
  return table;
}

void add_failed_run(const Judgement& judgement, Document& document) {
  List list;
  if (judgement.problem) list.items.push_back({judgement.problem->message, Tone::bad});
  for (const Check& check : judgement.checks) {
    if (!check.failed()) continue;
    Tone tone = Tone::bad;
    for (const std::string& line : describe_failure(judgement, check)) {
      // Several figures often have the same culprits.
      if (std::ranges::count(list.items, line, &Paragraph::text) == 0)
        list.items.push_back({line, tone});
      tone = Tone::plain;
    }
  }
  if (judgement.explanation) {
    for (const std::string& line : describe_explanation(*judgement.explanation))
      list.items.push_back({line});
  }
  append(document, {Heading{describe_subject(judgement.run.result)}, list});
  if (judgement.explanation) add_shift_tables(*judgement.explanation, document);
}

/// A pool can hide it, until the next rise takes a whole new block.
void remark_on_live_peaks(const GateReport& report, List& list) {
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
    list.items.push_back(
        {fmt::format("The live peak of {} went from {} to {} ({}).{}", judgement.run.result.trace,
                     gauge.format(then), gauge.format(now), gauge.format_change(then, now),
                     rose ? " --max-live-peak-growth limits that." : ""),
         rose ? Tone::warning : Tone::plain});
  }
}

/// Two runs of a threaded program differ, in order and a little in their requests.
void remark_on_noise(const GateReport& report, List& list) {
  std::set<std::string> told;
  for (const Judgement& judgement : report.judgements) {
    const auto& explanation = judgement.explanation;
    if (judgement.passed() || judgement.problem || !explanation || !explanation->trace_changed ||
        explanation->length_changed() ||
        std::ranges::any_of(judgement.checks, &Check::breaks_absolute))
      continue;
    const bool only_order = judgement.differs_only_in_order();
    const Fraction now{judgement.run.result.figures.peak_live_bytes};
    const Fraction then{judgement.baseline->result.figures.peak_live_bytes};
    if ((!only_order && then.grown_by(kDefaultFootprintGrowth) < now) ||
        !told.insert(judgement.run.result.trace).second)
      continue;
    list.items.push_back(
        {fmt::format("{} {}. If the program did not change, that is noise: run the gate on a few "
                     "recordings with --update --widen.",
                     judgement.run.result.trace,
                     only_order ? "differs from the baseline's trace only in order"
                                : "asks for about as much as the baseline's trace")});
  }
}

List remarks(const GateReport& report) {
  List list;
  for (const Problem& problem : report.problems) {
    list.items.push_back(
        {(problem.trace.empty() ? "" : describe_subject(problem) + ": ") + problem.message,
         Tone::bad});
  }
  std::string warned;
  for (const Judgement& judgement : report.judgements) {
    if (!judgement.newly_leaks() ||
        std::exchange(warned, judgement.run.result.trace) == judgement.run.result.trace)
      continue;
    std::vector<std::string> names;
    for (const Shift& shift : suspects(judgement.explanation->tags, Metric::leak))
      names.push_back(shift.name);
    list.items.push_back(
        {fmt::format("{} has begun to leak: {} pile up{}. --max-leak 0 fails on any leak.", warned,
                     format_size(judgement.run.summary->leaked_bytes.value_or(0)),
                     names.empty() ? "" : ", from " + list_names(names, names.size())),
         Tone::warning});
  }
  warned.clear();
  for (const Judgement& judgement : report.judgements) {
    const auto& explanation = judgement.explanation;
    if (!judgement.passed() || !explanation || !explanation->length_changed() || report.updating ||
        std::exchange(warned, judgement.run.result.trace) == judgement.run.result.trace)
      continue;
    list.items.push_back(
        {fmt::format("{} has {} where the baseline has {}; check that it recorded the same steps.",
                     warned, format_counted(explanation->requests_after, "request"),
                     format_count(explanation->requests_before)),
         Tone::warning});
  }
  remark_on_live_peaks(report, list);
  remark_on_noise(report, list);
  if (report.skipped_entries > 0 && !report.updating) {
    list.items.push_back({fmt::format("Not part of this run (--partial): {} of the baseline.",
                                      format_counted(report.skipped_entries, "result"))});
  }
  if (!report.judgements.empty() && !report.judgements.front().run.result.checked) {
    list.items.push_back(
        {"Placements were not checked for overlap or granularity (--no-check).", Tone::warning});
  }
  if (std::ranges::any_of(report.judgements,
                          [](const Judgement& each) { return each.run.result.estimate; })) {
    list.items.push_back(
        {"Figures on a profile without probed requirements are estimates.", Tone::faint});
  }
  std::vector<const Result*> results;
  for (const Judgement& judgement : report.judgements) results.push_back(&judgement.run.result);
  add_caveats(gather_caveats(results), /*name_traces=*/true, list);
  if (!report.update.empty()) list.items.push_back({report.update, Tone::good});
  if (report.updating && report.update.empty())
    list.items.push_back({"The baseline was not written.", Tone::bad});
  return list;
}

Json problem_json(const Problem& problem) {
  Json json{{"kind", problem.kind}, {"message", problem.message}};
  if (!problem.trace.empty())
    json.update({{"trace", problem.trace}, {"policy", problem.policy}, {"device", problem.device}});
  return json;
}

Json judgement_json(const Judgement& judgement) {
  Json json{{"passed", judgement.passed()},
            {"improved", judgement.improved()},
            {"problem", judgement.problem ? problem_json(*judgement.problem) : Json()},
            {"checks", Json::array()}};
  for (const Check& check : judgement.checks) {
    if (check.outcome == Check::Outcome::unlimited) continue;
    json["checks"].push_back(
        {{"metric", check.gauge.name()},
         {"passed", !check.failed()},
         {"value", to_json(check.gauge, check.value)},
         {"baseline", to_json(check.gauge, check.baseline)},
         {"limit", to_json(check.gauge, check.bound)},
         {"flag", check.flag},
         {"first_event_over", check.first_over ? Json(check.first_over->event) : Json()},
         {"message",
          check.failed() ? Json(join(describe_failure(judgement, check), " ")) : Json()}});
  }
  json["explanation"] = judgement.explanation ? to_json(*judgement.explanation) : Json();
  return json;
}

}  // namespace

Document gate_verdict(const GateReport& report) {
  const auto failed =
      static_cast<uint64_t>(std::ranges::count(report.judgements, false, &Judgement::passed));
  const std::string results = format_counted(report.judgements.size(), "result");
  std::string title = fmt::format("Gate passed: {} within the limits", results);
  if (report.updating) title = "Baseline updated";
  if (!report.passed())
    title = failed == 0 ? "Gate failed"
                        : fmt::format("Gate failed: {} of {}", format_count(failed), results);
  Document document{Heading{title}, remarks(report)};
  if (report.updating) return document;
  if (report.passed()) {
    if (std::ranges::any_of(report.judgements, &Judgement::improved)) {
      append(
          document,
          {Paragraph{
               "This is clearly better than the baseline. Tighten it, so that the gain is kept:"},
           Code{report.accept_command}});
    }
  } else if (report.ends_with_update()) {
    const auto absent =
        static_cast<uint64_t>(std::ranges::count(report.problems, "no_result", &Problem::kind));
    const std::string drops =
        absent == 0
            ? ""
            : fmt::format(". That drops the {} that this run lacks, unless you add --partial",
                          format_counted(absent, "result"));
    append(document,
           {Paragraph{"If this is intended, accept it and commit the baseline" + drops + ':'},
            Code{report.accept_command}});
  } else if (std::ranges::any_of(report.judgements, [](const Judgement& each) {
               return std::ranges::any_of(each.checks, &Check::breaks_absolute);
             })) {
    document.emplace_back(
        Paragraph{"A new baseline would not mend this: meet the limit or change it."});
  }
  return document;
}

Document gate_document(const GateReport& report, Medium medium) {
  Document document;
  if (medium != Medium::terminal) document = gate_verdict(report);
  const bool has_precedent =
      !report.updating || std::ranges::any_of(report.judgements, &Judgement::baseline);
  Document overview{Heading{(has_precedent ? "Against " : "For ") + report.baseline_path},
                    overview_table(report)};
  std::vector<Result> results;
  for (const Judgement& judgement : report.judgements) results.push_back(judgement.run.result);
  append(overview, fit_document(results));
  if (medium == Medium::terminal && !report.judgements.empty()) append(document, overview);
  for (const Judgement& judgement : report.judgements) {
    if (!judgement.passed()) add_failed_run(judgement, document);
  }
  if (medium == Medium::terminal) {
    append(document, gate_verdict(report));
  } else if (!report.judgements.empty()) {
    append(document, overview);
  }
  return document;
}

std::string gate_json(const GateReport& report, const RunReport& run) {
  Json json = to_json(run);
  if (report.judgements.empty()) json["devices"] = Json::array();
  for (size_t result = 0; result < report.judgements.size(); ++result)
    json["results"][result]["gate"] = judgement_json(report.judgements[result]);
  Json& verdict = json["gate"] = {{"passed", report.passed()},
                                  {"baseline", report.baseline_path},
                                  {"updated", !report.update.empty()},
                                  {"accept_command", report.accept_command},
                                  {"problems", Json::array()}};
  for (const Problem& problem : report.problems)
    verdict["problems"].push_back(problem_json(problem));
  return dump_json(json);
}

}  // namespace vkpool
