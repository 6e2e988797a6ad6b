#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "core/text.h"
#include "policy/registry.h"
#include "report/result_cells.h"
#include "report/tune_report.h"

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
    if (tuning_.winner) add_curve(medium, document);
    if (!tuning_.left_out.empty()) add_left_out(document);
    if (medium == Medium::terminal) add_advice(medium, document);
    return document;
  }

 private:
  const Result& result(size_t trace, size_t policy) const {
    return report_.traces[trace].results[policy];
  }

  const char* start_name() const {
    return tuning_.space.start.find(':') == std::string::npos ? "the defaults" : "your settings";
  }

  /// Only the options that were varied, which come last.
  std::string varied_part(size_t policy) const {
    const std::string& text = policies_[policy];
    const std::string first = tuning_.space.axes.front().option + '=';
    const size_t comma = text.rfind(',' + first);
    return text.substr((comma == std::string::npos ? text.find(':') : comma) + 1);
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

  std::string describe_limits() const {
    const Goal& goal = tuning_.goal;
    std::vector<std::string> limits;
    if (!goal.maximises_reuse())
      limits.push_back(format_percent(goal.least_reuse().value()) + " reuse");
    if (goal.max_footprint) limits.push_back("at most " + format_size(*goal.max_footprint));
    return join(limits, " and ") + (tuning_.traces > 1 ? " on every trace" : "");
  }

  std::string describe_score(const TuneScore& score) const {
    return fmt::format("{} at {} reuse{}", format_size(whole_bytes(score.footprint_bytes)),
                       format_percent(score.reuse_rate),
                       tuning_.traces > 1 ? ", as geometric means" : "");
  }

  std::string describe_saving_over_start(const TuneScore& winner) const {
    const TuneScore& start = tuning_.scores[0];
    if (!start.finished) return fmt::format("With {}, it does not finish.", start_name());
    const double saved = start.footprint_bytes - winner.footprint_bytes;
    if (saved == 0 && start.reuse_rate == winner.reuse_rate)
      return fmt::format("That is no better than {}, so you may keep them.", start_name());
    return fmt::format(
        "That is {} ({}) {} than with {}, which take {} at {} reuse{}.",
        format_size(whole_bytes(std::abs(saved))),
        format_percent(std::abs(saved) / start.footprint_bytes), saved >= 0 ? "less" : "more",
        start_name(), format_size(whole_bytes(start.footprint_bytes)),
        format_percent(start.reuse_rate), start.meets_goal() ? "" : " and miss the limit");
  }

  List advice() const {
    List list;
    if (!tuning_.winner) {
      list.items.push_back({tuning_.traces == 0
                                ? "There is nothing to tune: no trace has a request."
                                : "No setting finished every trace.",
                            Tone::bad});
    } else {
      const TuneScore& score = tuning_.scores[*tuning_.winner];
      const char* aim = tuning_.goal.maximises_reuse() ? "most reuse" : "smallest footprint";
      list.items.push_back(
          score.meets_goal() ? Paragraph{fmt::format("For the {} with {}, the winner takes {}.",
                                                     aim, describe_limits(), describe_score(score)),
                                         Tone::strong}
                             : Paragraph{fmt::format("No setting has {}. The nearest takes {}.",
                                                     describe_limits(), describe_score(score)),
                                         Tone::bad});
      list.items.push_back({describe_saving_over_start(score)});
      add_outlook(score, list);
    }
    add_cautions(list);
    return list;
  }

  /// Whether the change is worth making.
  void add_outlook(const TuneScore& winner, List& list) const {
    const TuneScore& start = tuning_.scores[0];
    const bool for_reuse = tuning_.goal.maximises_reuse();
    bool worse = for_reuse ? winner.reuse_rate < start.reuse_rate
                           : winner.footprint_bytes > start.footprint_bytes;
    if (const auto saving = tuning_.left_out_saving; saving && *saving != 0) {
      list.items.push_back({fmt::format(
          "On a trace left out of the search, its choice takes {} {} than {}.",
          format_percent(std::abs(*saving)), *saving > 0 ? "less" : "more", start_name())});
      worse |= !for_reuse && *saving < 0;
    }
    if (start.meets_goal() && (worse || !winner.meets_goal()))
      list.items.push_back(
          {fmt::format("So keep {}: they meet the limit, and the winner is no real gain.",
                       start_name()),
           Tone::warning});
  }

  void add_cautions(List& list) const {
    const auto& scores = tuning_.scores;
    if (const auto failed = std::count_if(scores.begin() + (scores.empty() ? 0 : 1), scores.end(),
                                          std::not_fn(&TuneScore::finished));
        failed > 0) {
      for (const TraceRun& trace : report_.traces) {
        const auto first = std::ranges::find_if(
            trace.results, [](const Result& each) { return each.failure.has_value(); });
        if (first == trace.results.end()) continue;
        list.items.push_back({fmt::format("{} did not finish, such as {} on {}: {}.",
                                          format_counted(failed, "setting"), first->policy,
                                          trace.name, first->failure->message),
                              Tone::warning});
        break;
      }
    }
    if (const auto& names = tuning_.without_reuse; !names.empty()) {
      list.items.push_back(
          {fmt::format("No setting reuses anything on {}, so reuse is not counted there.",
                       list_names(names, names.size()))});
    }
    for (const std::string& error : report_.errors)
      list.items.push_back({"Left out: " + error, Tone::bad});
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
    document.emplace_back(advice());
    if (!tuning_.winner) return;
    const std::string& winner = policies_[*tuning_.winner];
    document.emplace_back(Code{"-p " + shell_word(winner)});
    const auto variable = environment_for(winner);
    if (!variable) return;
    if (variable->value) {
      document.emplace_back(
          Code{variable->value->empty()
                   ? "unset " + variable->name
                   : fmt::format("export {}={}", variable->name, shell_word(*variable->value))});
    } else {
      document.emplace_back(Paragraph{
          variable->name + " cannot express this, because it counts in whole MB.", Tone::warning});
    }
  }

  std::vector<Cell> curve_row(size_t policy) const {
    const TuneScore& score = tuning_.scores[policy];
    Tone tone = score.meets_goal() ? Tone::plain : Tone::faint;
    if (policy == tuning_.winner) tone = Tone::strong;
    std::vector<Cell> row{policy == tuning_.winner ? "★" : "",
                          {policy == 0 ? start_name() : varied_part(policy), tone},
                          mb_cell(whole_bytes(score.footprint_bytes), tone),
                          overhead_cell(score.overhead, tone),
                          percent_cell(score.reuse_rate, tone)};
    if (tuning_.traces > 1)
      row.insert(row.end(), {mb_cell(score.largest_footprint, tone),
                             percent_cell(score.worst_reuse_rate, tone)});
    row.emplace_back(score.meets_goal() ? "met" : "missed", tone);
    return row;
  }

  void add_curve(Medium medium, Document& document) const {
    Table table{
        {{"", Align::left}, {"setting", Align::left}, {"footprint MB"}, {"overhead"}, {"reuse"}}};
    if (tuning_.traces > 1)
      table.columns.insert(table.columns.end(), {{"largest MB"}, {"worst reuse"}});
    table.columns.push_back({"limit", Align::left});
    for (const size_t policy : tuning_.curve) table.rows.push_back(curve_row(policy));
    if (tuning_.scores[0].finished) table.rows.push_back(curve_row(0));
    document.emplace_back(Heading{"Footprint against reuse"});
    if (medium == Medium::page) document.emplace_back(Chart{"scatter"});
    append(
        document,
        {table, Paragraph{"Settings that another beats on both counts are left out of the table.",
                          Tone::faint}});
  }

  void add_left_out(Document& document) const {
    Table table{{name_column("left out"),
                 {"the others choose", Align::left},
                 {"reuse"},
                 {"footprint MB"},
                 {fmt::format("with {}", start_name())},
                 {"its own best"},
                 {"limit", Align::left}}};
    const auto footprint = [](const Result& each) {
      return each.failure ? Cell("failed", Tone::bad) : mb_cell(each.figures.peak_reserved_bytes);
    };
    for (const Tuning::LeftOut& each : tuning_.left_out) {
      const Result& chosen = result(each.trace, each.chosen);
      table.rows.push_back(
          {report_.traces[each.trace].name, varied_part(each.chosen),
           chosen.failure ? Cell(kNoValue) : percent_cell(chosen.figures.reuse_rate()),
           footprint(chosen), footprint(result(each.trace, 0)),
           footprint(result(each.trace, each.best)),
           each.meets_goal ? Cell("met") : Cell("missed", Tone::bad)});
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
