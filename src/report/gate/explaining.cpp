#include "report/gate/explaining.h"

#include <algorithm>
#include <cmath>

#include "report/cells.h"

namespace vkpool {
namespace {

Table shift_table(const char* title, const std::vector<Shift>& shifts, size_t rows,
                  const Pick& where) {
  Table table{{name_column(title),
               {"requests"},
               {"misses"},
               {"most live"},
               {"reserved at the peak"},
               {"live at the end"}}};
  for (size_t row = 0; row < std::min(rows, shifts.size()); ++row) {
    const Shift& shift = shifts[row];
    const auto cell = [&](uint64_t Contribution::*member, std::string (*format)(uint64_t)) {
      const uint64_t before = shift.before.*member;
      const uint64_t after = shift.after.*member;
      Cell made(format(after), Tone::faint);
      if (before != after)
        made = {fmt::format("{}{} → {}", shift.estimated && before > 0 ? "≤ " : "", format(before),
                            format(after))};
      made.value = static_cast<double>(after) - static_cast<double>(before);
      return made;
    };
    Cell name = owner_cell(title, shift.name);
    name.pick.insert(name.pick.end(), where.begin(), where.end());
    table.rows.push_back({name, cell(&Contribution::requests, format_count),
                          cell(&Contribution::misses, format_count),
                          cell(&Contribution::most_live, format_size),
                          cell(&Contribution::reserved_at_peak, format_size),
                          cell(&Contribution::live_at_end, format_size)});
  }
  return table;
}

Json shifts_json(const char* key, const std::vector<Shift>& shifts) {
  constexpr size_t kMostShifts = 50;
  Json list = Json::array();
  for (size_t row = 0; row < std::min(kMostShifts, shifts.size()); ++row) {
    const Shift& shift = shifts[row];
    Json json{{key, shift.name}, {"before_is_at_most", shift.estimated}};
    for (const ContributionField& field : kContributionFields) {
      json["before"][field.name] = shift.before.*field.member;
      json["after"][field.name] = shift.after.*field.member;
    }
    list.push_back(std::move(json));
  }
  return list;
}

}  // namespace

void add_shift_tables(const Explanation& explanation, const Pick& where, Document& document) {
  constexpr size_t kRows = 6;
  for (const auto& [kind, shifts] :
       {std::pair("tag", &explanation.tags), {"shape", &explanation.shapes}}) {
    if (shifts->empty()) continue;
    const std::string count = shifts->size() > kRows
                                  ? fmt::format(" ({} of {})", kRows, format_count(shifts->size()))
                                  : "";
    append(document, {Heading{fmt::format("Changes by {}{}", kind, count), 2},
                      shift_table(kind, *shifts, kRows, where)});
  }
}

Json to_json(const Explanation& explanation) {
  const auto whole = [](double bytes) {
    return static_cast<int64_t>(std::clamp(bytes, -0x1p62, 0x1p62));
  };
  return {{"program_asks_for_more_bytes", whole(explanation.demand_bytes)},
          {"allocator_wastes_more_bytes", whole(explanation.waste_bytes)},
          {"trace_changed", explanation.has_names ? Json(explanation.trace_changed) : Json()},
          {"tags", shifts_json("tag", explanation.tags)},
          {"shapes", shifts_json("shape", explanation.shapes)}};
}

Json to_json(const Gauge& gauge, const std::optional<Fraction>& value) {
  if (!value) return {};
  return is_rate(gauge.metric) || gauge.metric == Metric::overhead ? Json(value->value())
                                                                   : Json(value->floor());
}

}  // namespace vkpool
