#include <algorithm>
#include <set>

#include "report/caveats.h"
#include "report/cells.h"
#include "report/charts.h"
#include "report/fit_document.h"
#include "report/gate/explaining.h"
#include "report/gate_report.h"
#include "results/result_json.h"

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

std::string view_name(const GateReport& report, const Result& result) {
  return result.trace + (report.run.other_devices.empty() ? "" : " on " + result.device);
}

Pick pick_of(const GateReport& report, const Result& result) {
  return {{"view", view_name(report, result)}, {"policy", result.policy}};
}

/// Those that failed come first.
void add_explorers(const GateReport& report, Document& document) {
  std::set<const PageView*> shown;
  for (const bool passed : {false, true}) {
    for (const Judgement& judgement : report.judgements) {
      if (judgement.passed() != passed || !judgement.page ||
          !shown.insert(judgement.page.get()).second)
        continue;
      const auto& replays = judgement.page->replays();
      const auto own = std::ranges::find_if(replays, [&](const PageView::Replay& replay) {
        return replay.result.policy == judgement.run.result.policy;
      });
      const std::string name = view_name(report, judgement.run.result);
      append(document, {Heading{name},
                        explorer_chart(name, *judgement.page, {.policy = own - replays.begin()})});
    }
  }
}

Table overview_table(const GateReport& report) {
  std::vector<Metric> metrics{Metric::reuse, Metric::footprint, Metric::live_at_end};
  if (std::ranges::any_of(report.judgements,
                          [](const Judgement& each) { return each.run.result.binds.binds > 0; }))
    metrics.insert(metrics.begin() + 1, Metric::bind);
  Table table{{name_column("trace"), {"policy", Align::left}}};
  for (const Metric metric : metrics)
    table.columns.insert(table.columns.end(), {{Gauge{metric}.title()}, {"change"}});
  table.columns.push_back({"result", Align::left});
  for (const bool passed : {false, true}) {
    for (const Judgement& judgement : report.judgements) {
      if (judgement.passed() != passed) continue;
      std::vector<Cell> row{
          judgement.run.result.trace,
          picking(policy_on_device(judgement.run.result.policy, judgement.run.result.device),
                  pick_of(report, judgement.run.result))};
      for (const Metric metric : metrics) add_figure(judgement, metric, row);
      const char* good = judgement.improved() ? "improved" : "ok";
      row.push_back(passed ? Cell(good, Tone::good) : Cell("FAILED", Tone::bad));
      table.rows.push_back(std::move(row));
    }
  }
  return table;
}

Link link_to(const Judgement& judgement, Pick where) {
  for (const Check& check : judgement.checks) {
    if (!check.first_over) continue;
    where.emplace_back("at", std::to_string(check.first_over->event));
    return {fmt::format("Explore the moment at which it first broke {}", check.flag), where};
  }
  return {"Explore this run", where};
}

void add_failed_run(const GateReport& report, const Judgement& judgement, Document& document) {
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
  const Pick where = pick_of(report, judgement.run.result);
  if (judgement.page) document.emplace_back(link_to(judgement, where));
  if (judgement.explanation) add_shift_tables(*judgement.explanation, where, document);
}

List remarks(const GateReport& report) {
  List list = list_of(gate_remarks(report));
  add_caveats(gather_caveats(report.run.traces), /*name_traces=*/true, list);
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
    if (!judgement.passed()) add_failed_run(report, judgement, document);
  }
  if (medium == Medium::terminal) {
    append(document, gate_verdict(report));
  } else if (!report.judgements.empty()) {
    append(document, overview);
  }
  if (medium == Medium::page) add_explorers(report, document);
  return document;
}

std::string gate_json(const GateReport& report) {
  Json json = to_json(report.run);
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
