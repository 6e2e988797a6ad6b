#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "policy/registry.h"
#include "report/caveats.h"
#include "report/charts.h"
#include "report/result_cells.h"
#include "report/tune_report.h"
#include "verdict/torch_advice.h"

namespace vkpool {
namespace {

class TuneWriter {
 public:
  TuneWriter(const RunReport& report, const Tuning& tuning)
      : report_(report), tuning_(tuning), policies_(tuning.space.policies()) {}

  Document write(Medium medium) const {
    Document document;
    if (medium != Medium::terminal) add_advice(medium, document);
    append(document, {Paragraph{describe_setting(report_)}, Paragraph{describe_search()}});
    if (tuning_.winner || (tuning_.space.asked && tuning_.traces > 0))
      add_settings(medium, document);
    if (!tuning_.left_out.empty()) add_left_out(document);
    if (medium == Medium::terminal) add_advice(medium, document);
    return document;
  }

 private:
  const Result& result(size_t trace, size_t policy) const {
    return report_.traces[trace].results[policy];
  }

  std::string describe_search() const {
    const Space& space = tuning_.space;
    std::vector<std::string> axes;
    for (const Space::Axis& axis : space.axes)
      axes.push_back(
          fmt::format("{} of {}", format_counted(axis.values.size(), "value"), axis.option));
    const bool sampled = space.settings.size() < space.combinations();
    return fmt::format("Tried {} of {} on {}: {}{}.",
                       format_counted(space.settings.size(), "setting"), space.start,
                       format_counted(tuning_.traces, "trace"), join(axes),
                       sampled ? fmt::format(". That is a sample of the {} combinations; --trials "
                                             "takes more",
                                             format_count(space.combinations()))
                               : "");
  }

  void add_advice(Medium medium, Document& document) const {
    append(document, {Heading{"Winner"}});
    if (tuning_.winner && medium == Medium::page) {
      const TuneScore& score = tuning_.scores[*tuning_.winner];
      document.emplace_back(
          Tiles{{{"Footprint", format_size(whole_bytes(score.footprint_bytes)),
                  format_overhead(score.overhead) + " the live peak"},
                 {"Reuse", format_percent(score.reuse_rate),
                  "worst " + format_percent(score.worst_reuse_rate)},
                 {"Tried", format_count(tuning_.space.settings.size()), "settings"}}});
    }
    List advice = list_of(tune_advice(report_, tuning_));
    const std::optional<ModelCheck>& check = report_.traces.front().results.front().model_check;
    if (const auto match = describe_match(check); match && report_.traces.size() == 1)
      advice.items.push_back({*match, Tone::faint});
    add_caveats(gather_caveats(report_.traces), report_.traces.size() > 1, advice);
    document.emplace_back(std::move(advice));
    if (!tuning_.winner || !tuning_.recommended() || tuning_.keeps_yours()) return;
    const std::string& winner = policies_[*tuning_.winner];
    document.emplace_back(Code{"-p " + shell_word(winner)});
    const auto variable = winning_environment(report_, tuning_);
    if (!variable) return;
    if (!variable->value) {
      document.emplace_back(Paragraph{
          variable->name + " cannot express this, because it counts in whole MB.", Tone::warning});
      return;
    }
    for (const std::string& name : {variable->newer_name, variable->name}) {
      if (name.empty()) continue;
      document.emplace_back(
          Code{variable->value->empty()
                   ? "unset " + name
                   : fmt::format("export {}={}", name, shell_word(printable(*variable->value)))});
    }
  }

  Cell note_cell(size_t policy, Tone tone) const {
    const TuneScore& score = tuning_.scores[policy];
    if (!score.finished) return {"did not finish", Tone::bad};
    if (tuning_.goal.is_given()) return {score.meets_goal() ? "met" : "missed", tone};
    if (score.candidate.cost.churning > 0) return {"churns", tone};
    const bool behind = tuning_.choice.marks[policy] == Choice::Mark::falls_behind;
    return {behind ? "falls behind as sizes grow" : "", tone};
  }

  std::vector<Cell> setting_row(size_t policy) const {
    const TuneScore& score = tuning_.scores[policy];
    Tone tone = score.meets_goal() || !tuning_.goal.is_given() ? Tone::plain : Tone::faint;
    if (policy == tuning_.winner) tone = Tone::strong;
    std::vector<Cell> row{policy == tuning_.winner ? "★" : "",
                          {setting_name(tuning_.space, policy), tone},
                          mb_cell(whole_bytes(score.footprint_bytes), tone),
                          overhead_cell(score.overhead, tone),
                          count_cell(score.candidate.cost.allocations, tone),
                          percent_cell(score.reuse_rate, tone)};
    row[1].pick = {{"policy", policies_[policy]}};
    row[1].copy = "-p " + shell_word(policies_[policy]);
    if (any_binds()) row.push_back(bind_cell(score.candidate.cost.bind_rate(), tone));
    if (tuning_.traces > 1)
      row.insert(row.end(), {mb_cell(score.largest_footprint, tone),
                             percent_cell(score.worst_reuse_rate, tone)});
    if (!score.finished) std::fill(row.begin() + 2, row.end(), Cell(kNoValue, Tone::faint));
    row.push_back(note_cell(policy, tone));
    return row;
  }

  bool any_binds() const {
    return std::ranges::any_of(
        tuning_.scores, [](const TuneScore& score) { return score.candidate.cost.binds > 0; });
  }

  Scatter scatter() const {
    const size_t winner = tuning_.winner.value();
    const TuneScore& score = tuning_.scores[winner];
    Scatter scatter{.floor_bytes = score.footprint_bytes / score.overhead,
                    .wanted_reuse = tuning_.goal.min_reuse.value_or(Ratio{}).value(),
                    .is_close_up = true};
    const bool limits_footprint = tuning_.goal.maximises_reuse();
    if (tuning_.traces > 1) {
      scatter.bytes_title = limits_footprint ? "largest footprint" : "mean footprint";
      scatter.reuse_title = limits_footprint ? "mean reuse" : "worst reuse";
    }
    for (const TraceRun& trace : report_.traces) {
      if (limits_footprint)
        scatter.floor_bytes =
            std::max(scatter.floor_bytes, static_cast<double>(trace.floor_bytes()));
    }
    const auto add_point = [&](size_t policy, const char* label) {
      if (!tuning_.scores[policy].finished) return;
      const auto [bytes, reuse] = tuning_.position(policy);
      scatter.points.push_back({policies_[policy], label, bytes, reuse,
                                std::ranges::count(tuning_.curve, policy) > 0, policy == winner});
    };
    add_point(winner, "winner");
    for (size_t policy = 0; policy < policies_.size(); ++policy) {
      if (policy != winner) add_point(policy, policy == 0 ? "start" : "");
    }
    return scatter;
  }

  void add_settings(Medium medium, Document& document) const {
    Table table{{{"", Align::left},
                 {"setting", Align::left},
                 {"footprint MB"},
                 {"overhead"},
                 {"allocations"},
                 {"reuse"}}};
    if (any_binds()) table.columns.push_back({"binds"});
    if (tuning_.traces > 1)
      table.columns.insert(table.columns.end(), {{"largest MB"}, {"worst reuse"}});
    table.columns.push_back({tuning_.goal.is_given() ? "limit" : "", Align::left});
    const bool all = tuning_.space.asked;
    for (size_t row = 0; row < (all ? policies_.size() - 1 : tuning_.curve.size()); ++row)
      table.rows.push_back(setting_row(all ? row + 1 : tuning_.curve[row]));
    if (tuning_.scores[0].finished) table.rows.push_back(setting_row(0));
    document.emplace_back(Heading{"Footprint against reuse"});
    if (medium == Medium::page && tuning_.winner) document.emplace_back(scatter_chart(scatter()));
    document.emplace_back(std::move(table));
    if (all) return;
    document.emplace_back(Paragraph{
        "Settings that another beats on both counts are left out; --vary shows all that it names.",
        Tone::faint});
  }

  void add_left_out(Document& document) const {
    Table table{{name_column("left out"),
                 {"the others choose", Align::left},
                 {"reuse"},
                 {"footprint MB"},
                 {"with " + setting_name(tuning_.space, 0)},
                 {"its own best"}}};
    if (tuning_.goal.is_given()) table.columns.push_back({"limit", Align::left});
    const auto footprint = [](const Result& each) {
      return each.failure ? Cell("failed", Tone::bad) : mb_cell(each.figures.peak_reserved_bytes);
    };
    for (const Tuning::LeftOut& each : tuning_.left_out) {
      const Result& chosen = result(each.trace, each.chosen);
      table.rows.push_back(
          {report_.traces[each.trace].name, setting_name(tuning_.space, each.chosen),
           chosen.failure ? Cell(kNoValue) : percent_cell(chosen.figures.reuse_rate()),
           footprint(chosen), footprint(result(each.trace, 0)),
           footprint(result(each.trace, each.best))});
      if (tuning_.goal.is_given())
        table.rows.back().push_back(each.meets_goal ? Cell("met") : Cell("missed", Tone::bad));
    }
    append(document,
           {Heading{"Each trace left out in turn"}, table,
            Paragraph{"This is what to expect on a workload that the search has not seen.",
                      Tone::faint}});
  }

  const RunReport& report_;
  const Tuning& tuning_;
  std::vector<std::string> policies_;
};

}  // namespace

Document tune_document(const RunReport& report, const Tuning& tuning, Medium medium) {
  return TuneWriter(report, tuning).write(medium);
}

}  // namespace vkpool
