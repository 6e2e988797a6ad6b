#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>

#include "report/caveats.h"
#include "report/charts.h"
#include "report/result_cells.h"
#include "report/what_if_report.h"

namespace vkpool {
namespace {

Cell difference_cell(uint64_t before, uint64_t after) {
  if (before == after) return {"0", Tone::faint};
  const bool falls = after < before;
  const uint64_t difference = falls ? before - after : after - before;
  Cell cell((falls ? "-" : "+") + format_mb(difference), falls ? Tone::good : Tone::warning);
  cell.value = to_mb(after) - to_mb(before);
  return cell;
}

Cell pair_cell(const std::string& before, const std::string& after) {
  return before == after ? before : before + " → " + after;
}

std::string fit_word(const Result& result) {
  if (result.failure) return "no";
  return result.fits() ? "yes" : "spills";
}

Table changes_table(const WhatIfReport& report) {
  Table table{{{"change", Align::left, 70}, {"requests"}, {"their total"}, {"changed"}}};
  for (const Effect& effect : report.effects) {
    table.rows.push_back({effect.change.words(), count_cell(effect.matched.count),
                          size_cell(effect.matched.bytes), count_cell(effect.changed)});
  }
  return table;
}

std::string view_name(const WhatIfReport& report, bool is_after, const std::string& device) {
  return fmt::format("{} the changes{}", is_after ? "After" : "Before",
                     report.runs.size() > 1 ? " on " + device : "");
}

std::vector<Cell> policy_row(const WhatIfReport& report, const ResultPair& pair) {
  const auto& [before, after] = pair;
  const bool names_device = report.runs.size() > 1;
  const auto footprint = [&](const Result& result) {
    return picking(
        result.failure ? Cell(kNoValue, Tone::faint) : mb_cell(result.figures.peak_reserved_bytes),
        {{"view", view_name(report, &result == &pair.after, result.device)},
         {"policy", result.policy}});
  };
  const auto unless_failed = [](const Result& result, const std::string& text) {
    return result.failure ? kNoValue : text;
  };
  const auto reuse = [&](const Result& result) {
    const std::string binds = result.binds.binds == 0
                                  ? ""
                                  : fmt::format(" ({} binds)", format_percent(result.bind_rate()));
    return unless_failed(result, format_percent(result.figures.reuse_rate()) + binds);
  };
  const auto allocations = [&](const Result& result) {
    return unless_failed(result, format_count(result.figures.allocations));
  };
  Cell fits = pair_cell(fit_word(before), fit_word(after));
  fits.tone = after.fits() ? Tone::good : Tone::bad;
  return {names_device ? fmt::format("{} on {}", after.policy, after.device) : after.policy,
          footprint(before),
          footprint(after),
          before.failure || after.failure ? Cell(kNoValue, Tone::faint)
                                          : difference_cell(before.figures.peak_reserved_bytes,
                                                            after.figures.peak_reserved_bytes),
          pair_cell(reuse(before), reuse(after)),
          pair_cell(allocations(before), allocations(after)),
          fits};
}

Table before_and_after_table(const WhatIfReport& report) {
  Table table{{{"", Align::left},
               {"before MB"},
               {"after MB"},
               {"change MB"},
               {"reuse"},
               {"allocations"},
               {"fits", Align::left}}};
  const uint64_t before = report.before.index.peak_bytes();
  const uint64_t after = report.after.index.peak_bytes();
  table.rows.push_back({Cell("live peak", Tone::strong), mb_cell(before), mb_cell(after),
                        difference_cell(before, after), "", "", ""});
  for (const ResultPair& pair : report.pairs()) table.rows.push_back(policy_row(report, pair));
  return table;
}

/// Ranks what makes the new peak, beside what each part had at the old one.
template <typename Name>
void add_peak_table(const WhatIfReport& report, const char* what, Ranking Moment::*ranking,
                    Name name_of, size_t rows, Document& document) {
  absl::flat_hash_map<std::string, uint64_t> earlier;
  for (const Share& share : report.before.peak.*ranking)
    earlier[name_of(report.before, share.key)] += share.bytes;
  const Moment& peak = report.after.peak;
  const Ranking& shares = peak.*ranking;
  Table table{
      {name_column(what), {"requests"}, {"size"}, {"share"}, bar_column(), {"at the old peak"}}};
  for (size_t row = 0; row < std::min(rows, shares.size()); ++row) {
    const std::string name = name_of(report.after, shares[row].key);
    const double part = fraction(shares[row].bytes, peak.live.bytes);
    const Pick pick{{"view", view_name(report, true, report.runs.front().device.id)},
                    {what, name},
                    {"at", std::to_string(peak.event)}};
    table.rows.push_back({picking(name, pick), count_cell(shares[row].count),
                          size_cell(shares[row].bytes), percent_cell(part), bar_cell({part}),
                          earlier.contains(name) ? size_cell(earlier[name]) : kNoValue});
  }
  std::string title = fmt::format("What makes the peak now, by {}", what);
  if (shares.size() > rows) title += fmt::format(" ({} of {})", rows, format_count(shares.size()));
  append(document, {Heading{title, 2}, std::move(table)});
}

void add_peak_tables(const WhatIfReport& report, Medium medium, Document& document) {
  const Moment& peak = report.after.peak;
  if (peak.live.count == 0) return;
  const size_t rows = report.top.value_or(medium == Medium::page ? 20 : 5);
  if (!peak.by_role.empty()) {
    add_peak_table(
        report, "role", &Moment::by_role,
        [](const Version& version, uint32_t role) {
          return name_or_unknown(version.trace->labels[role]);
        },
        rows, document);
  }
  if (!peak.by_line.empty()) {
    add_peak_table(
        report, "line", &Moment::by_line,
        [](const Version& version, uint32_t request) {
          return name_or_unknown(version.trace->line_of(request));
        },
        rows, document);
  }
  if (peak.by_tag.size() == 1 && peak.by_tag.front().key == 0) {
    add_peak_table(
        report, "shape", &Moment::by_shape,
        [](const Version& version, uint32_t shape) { return version.index.shape_name(shape); },
        rows, document);
  } else if (peak.by_line.empty() || peak.by_role.empty() || medium != Medium::terminal) {
    add_peak_table(
        report, "tag", &Moment::by_tag,
        [](const Version& version, uint32_t tag) { return version.index.tag_name(tag); }, rows,
        document);
  }
}

Tiles what_if_tiles(const WhatIfReport& report) {
  const auto tile = [](const std::string& label, uint64_t before, uint64_t after) {
    return Tiles::Tile{label, format_size(after), "was " + format_size(before)};
  };
  Tiles tiles{
      {tile("Live peak", report.before.index.peak_bytes(), report.after.index.peak_bytes())}};
  for (const auto& [before, after] : report.pairs()) {
    if (after.device == report.runs.front().device.id && !before.failure && !after.failure) {
      tiles.tiles.push_back(tile(after.policy, before.figures.peak_reserved_bytes,
                                 after.figures.peak_reserved_bytes));
    }
  }
  return tiles;
}

}  // namespace

Document what_if_document(const WhatIfReport& report, Medium medium) {
  List findings = list_of(verdict(report));
  add_caveats(what_if_caveats(report), /*name_traces=*/false, findings);
  const Document conclusions{Heading{"Verdict", 2}, std::move(findings)};

  Document document{Heading{describe_run(report.runs.front().traces.front()) +
                            (medium == Medium::page ? " before the changes" : "")}};
  if (medium == Medium::page) document.emplace_back(what_if_tiles(report));
  if (medium != Medium::terminal) append(document, conclusions);
  append(document,
         {Heading{"Changes", 2}, changes_table(report),
          Heading{"The live peak and each policy's footprint", 2}, before_and_after_table(report)});
  for (const RunReport& run : report.runs)
    document.emplace_back(Paragraph{describe_setting(run), Tone::faint});
  add_peak_tables(report, medium, document);
  if (medium == Medium::terminal) append(document, conclusions);
  if (medium != Medium::page) return document;
  for (const RunReport& run : report.runs) {
    for (const size_t side : {1U, 0U}) {
      if (!run.traces[side].page) continue;
      const std::string name = view_name(report, side == 1, run.device.id);
      append(document, {Heading{name}, explorer_chart(name, *run.traces[side].page)});
    }
  }
  return document;
}

}  // namespace vkpool
