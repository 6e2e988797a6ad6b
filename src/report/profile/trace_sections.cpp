#include <absl/container/btree_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "core/units.h"
#include "report/profile/sections.h"
#include "report/result_cells.h"

namespace vkpool {
namespace {

std::string describe_fate(Fate fate, const Trace& trace) {
  if (fate == Fate::weights && !has_tensors(trace)) return "made in warm-up";
  constexpr std::array<const char*, kFateCount> kTexts{
      "leak",      "piled up, then stopped", "never returned", "undecided", "growing",
      "in flight", "weights or state"};
  return kTexts[static_cast<size_t>(fate)];
}

std::string power_of_two_size(size_t power) {
  constexpr std::array kUnits{"B", "KB", "MB", "GB", "TB", "PB", "EB"};
  return fmt::format("{} {}", 1U << (power % 10), kUnits.at(power / 10));
}

/// Neighbouring buckets are joined until the table is short enough to take in.
template <typename Bound>
Table histogram_table(const Histogram& histogram, const char* title, Bound bound) {
  constexpr size_t kMostRows = 14;
  const size_t first = std::ranges::find_if(histogram, &Amount::count) - histogram.begin();
  const size_t stride = std::max<size_t>(divide_up(histogram.size() - first, kMostRows), 1);
  std::vector<Amount> rows(divide_up(histogram.size() - first, stride));
  for (size_t power = first; power < histogram.size(); ++power) {
    rows[(power - first) / stride] += histogram[power];
  }
  uint64_t most = 0;
  for (const Amount& row : rows) most = std::max(most, row.count);

  Table table{{{title, Align::left}, {"requests"}, bar_column(), {"total"}}};
  for (size_t row = 0; row < rows.size(); ++row) {
    const size_t power = first + row * stride;
    Cell range(fmt::format("{} to under {}", bound(power), bound(power + stride)));
    range.value = power;
    table.rows.push_back({range, count_cell(rows[row].count),
                          bar_cell({fraction(rows[row].count, most)}), size_cell(rows[row].bytes)});
  }
  return table;
}

/// The warm-up, the peak and the last phase, and an even spread of the others.
absl::btree_set<size_t> phases_to_show(size_t count, uint64_t rows, uint64_t warmup, size_t peak) {
  absl::btree_set<size_t> shown{peak, count - 1};
  for (size_t phase = 0; phase < count && (count <= rows || phase < std::min(warmup + 1, rows / 2));
       ++phase) {
    shown.insert(phase);
  }
  const size_t spread = shown.size() < std::min<uint64_t>(rows, count) ? rows - shown.size() : 0;
  for (size_t step = 1; step <= spread; ++step) shown.insert(step * count / (spread + 1));
  return shown;
}

/// A policy's reuse and peak, in the warm-up or after it.
void add_stage_cells(const PolicyProfile& policy, uint64_t warmup, bool steady,
                     std::vector<Cell>& row) {
  const Figures& figures = policy.result.figures;
  const uint64_t requests =
      steady ? figures.steady_requests : figures.requests - figures.steady_requests;
  uint64_t misses = 0;
  uint64_t peak = 0;
  for (size_t phase = 0; phase < policy.phases.size(); ++phase) {
    if ((phase >= warmup) != steady) continue;
    misses += policy.phases[phase].misses;
    peak = std::max(peak, policy.phases[phase].peak_reserved_bytes);
  }
  row.push_back(percent_cell(requests > 0 ? std::optional(fraction(requests - misses, requests))
                                          : std::nullopt));
  row.push_back(!steady || policy.phases.size() > warmup ? mb_cell(peak) : kNoValue);
}

}  // namespace

void Sections::add_shares(const std::string& title, Column column, const Moment& moment,
                          const Ranking& ranking,
                          const std::function<std::string(uint32_t)>& name) {
  add_list(title, {std::move(column), {"requests"}, {"size"}, {"share"}, bar_column()}, ranking,
           [&](const Share& share) {
             const double part = fraction(share.bytes, moment.live.bytes);
             return std::vector<Cell>{name(share.key), count_cell(share.count),
                                      size_cell(share.bytes), percent_cell(part), bar_cell({part})};
           });
}

void Sections::add_holders(const Moment& peak) {
  if (peak.by_tag.size() > 1) {
    add_shares("Live at the peak, by tag", name_column("tag"), peak, peak.by_tag,
               [&](uint32_t tag) { return index_.tag_name(tag); });
  } else {
    add_shares("Live at the peak, by shape", name_column("shape"), peak, peak.by_shape,
               [&](uint32_t shape) { return index_.shape_name(shape); });
  }
}

void Sections::add_moment(const Moment& moment, const std::string& title) {
  document_.emplace_back(Heading{.text = title, .is_fallback = true});
  document_.emplace_back(Paragraph{
      fmt::format("{} in {}, after {}.", format_size(moment.live.bytes),
                  format_counted(moment.live.count, "request"), describe_event(moment.event))});
  const Trace& trace = index_.trace();
  const auto label_name = [&](uint32_t label) { return name_or_unknown(trace.labels[label]); };
  add_shares("By role", name_column("role"), moment, moment.by_role, label_name);
  add_shares("By module", name_column("module"), moment, moment.by_module, label_name);
  add_shares("By line", {"line", Align::left, 60}, moment, moment.by_line,
             [&](uint32_t request) { return name_or_unknown(trace.line_of(request)); });
  add_shares("By tag", name_column("tag"), moment, moment.by_tag,
             [&](uint32_t tag) { return index_.tag_name(tag); });
  add_shares("By shape", name_column("shape"), moment, moment.by_shape,
             [&](uint32_t shape) { return index_.shape_name(shape); });
  add_shares("By stack", {"stack", Align::left, 100}, moment, moment.by_stack, [&](uint32_t stack) {
    return stack == 0 ? "(no stack)" : index_.trace().describe_stack(stack);
  });
  add_list("Largest requests",
           {name_column("id"),
            name_column("tag"),
            name_column("shape"),
            {"size"},
            {"made at"},
            {"returned at"}},
           moment.requests, [&](uint32_t request) {
             Cell returned = event_cell(index_.ended(request));
             if (index_.survives(request)) returned.text = "never";
             return std::vector<Cell>{id_of(request),
                                      index_.tag_name(index_.tag(request)),
                                      index_.shape_name(index_.shape(request)),
                                      size_cell(index_.bytes(request)),
                                      event_cell(index_.born(request)),
                                      returned};
           });
}

void Sections::add_histograms() {
  const TraceProfile& trace = report_.trace;
  document_.emplace_back(Heading{"What is asked for"});
  add_table("Sizes", histogram_table(trace.sizes, "size", power_of_two_size));

  Table lifetimes = histogram_table(
      trace.lifetimes, "events", [](size_t power) { return format_count(uint64_t{1} << power); });
  if (const Amount& survivors = trace.survivors.total; survivors.count > 0) {
    Cell never("never returned");
    never.value = trace.lifetimes.size();
    lifetimes.rows.push_back({never, count_cell(survivors.count), "", size_cell(survivors.bytes)});
  }
  add_table("Lifetimes", std::move(lifetimes));

  add_list("Most requested shapes",
           {name_column("shape"), {"requests"}, bar_column(), {"each"}, {"total"}}, trace.shapes,
           [&](const Share& shape) {
             return std::vector<Cell>{shape_cell(shape.key), count_cell(shape.count),
                                      bar_cell({fraction(shape.count, trace.shapes.front().count)}),
                                      size_cell(shape.bytes / shape.count), size_cell(shape.bytes)};
           });
}

void Sections::add_stages() {
  const TraceProfile& trace = report_.trace;
  if (trace.phases.size() < 2) return;
  document_.emplace_back(Heading{"Phases"});
  Table table{
      {{"", Align::left}, {"phases"}, {"requests"}, {"new shapes"}, {"peak MB"}, {"end MB"}}};
  for (const PolicyProfile& policy : report_.policies) {
    const Result& result = policy.result;
    table.columns.insert(table.columns.end(),
                         {{result.policy + " reuse"}, {result.policy + " peak MB"}});
  }
  for (const bool steady : {false, true}) {
    const Stage& stage = steady ? trace.steady : trace.warmup;
    if (stage.phases == 0) continue;
    std::vector<Cell> row{steady ? "steady state" : "warm-up", count_cell(stage.phases),
                          count_cell(stage.requested.count),   count_cell(stage.new_shapes),
                          mb_cell(stage.peak_live_bytes),      mb_cell(stage.end_live_bytes)};
    for (const PolicyProfile& policy : report_.policies)
      add_stage_cells(policy, trace.warmup_phases, steady, row);
    table.rows.push_back(std::move(row));
  }
  add_table("Warm-up against steady state", std::move(table));
  for (const PolicyProfile& policy : report_.policies) {
    if (!policy.result.failure) continue;
    document_.emplace_back(Paragraph{fmt::format("{} did not finish. {}", policy.result.policy,
                                                 describe_coverage(policy.result)),
                                     Tone::faint});
  }
}

void Sections::add_phases() {
  const TraceProfile& trace = report_.trace;
  if (trace.phases.size() < 2) return;
  Table table{{name_column("phase"),
               {"first event"},
               {"requests"},
               {"new shapes"},
               {"live peak MB"},
               {"live at end MB"}}};
  for (const PolicyProfile& policy : report_.policies) {
    const Result& result = policy.result;
    table.columns.insert(table.columns.end(),
                         {{result.policy + " misses"}, {result.policy + " MB at end"}});
  }
  // Phases are read side by side, so this table gets more rows than the others.
  const uint64_t rows = report_.top ? rows_ : rows_ * (medium_ == Medium::page ? 10 : 2);
  for (const size_t phase : phases_to_show(trace.phases.size(), rows, trace.warmup_phases,
                                           index_.phase_at(index_.peak_event().value_or(0)))) {
    const Stage& stage = trace.phases[phase];
    const std::vector<Phase>& phases = index_.trace().phases;
    const uint32_t end =
        phase + 1 < phases.size() ? phases[phase + 1].first_event : index_.trace().event_count - 1;
    std::vector<Cell> row{
        picking(index_.phase_name(static_cast<uint32_t>(phase)),
                {{"from", std::to_string(phases[phase].first_event)}, {"to", std::to_string(end)}}),
        event_cell(phases[phase].first_event),
        count_cell(stage.requested.count),
        count_cell(stage.new_shapes),
        mb_cell(stage.peak_live_bytes),
        mb_cell(stage.end_live_bytes)};
    for (const PolicyProfile& policy : report_.policies) {
      const bool reached = phase < policy.phases.size();
      row.push_back(reached ? count_cell(policy.phases[phase].misses) : kNoValue);
      row.push_back(reached ? mb_cell(policy.phases[phase].end_reserved_bytes) : kNoValue);
    }
    table.rows.push_back(std::move(row));
  }
  add_table("Each phase", std::move(table), trace.phases.size());
}

void Sections::add_survivors() {
  const Survivors& survivors = report_.trace.survivors;
  if (survivors.total.count == 0) return;
  document_.emplace_back(Heading{"Live at the end"});
  document_.emplace_back(Paragraph{fmt::format("{} in {}.", format_size(survivors.total.bytes),
                                               format_counted(survivors.total.count, "request"))});
  const auto fate_cell = [&](Fate fate) {
    return Cell(describe_fate(fate, index_.trace()), fate == Fate::leak ? Tone::bad : Tone::plain);
  };
  std::vector<std::pair<Fate, Share>> groups;
  for (size_t fate = 0; fate < kFateCount; ++fate) {
    for (const Share& tag : survivors.fates[fate].by_tag)
      groups.emplace_back(static_cast<Fate>(fate), tag);
  }
  add_list("Survivors by tag",
           {name_column("tag"), {"requests"}, {"size"}, {"what it is", Align::left}}, groups,
           [&](const std::pair<Fate, Share>& group) {
             const auto& [fate, tag] = group;
             return std::vector<Cell>{tag_cell(tag.key), count_cell(tag.count),
                                      size_cell(tag.bytes), fate_cell(fate)};
           });
  add_list("Survivors",
           {name_column("id"),
            name_column("tag"),
            name_column("shape"),
            {"size"},
            {"made at event"},
            {"line"},
            name_column("phase"),
            {"what it is", Align::left}},
           survivors.requests, [&](const Survivor& survivor) {
             const uint32_t request = survivor.request;
             return std::vector<Cell>{id_cell(request),
                                      tag_cell(index_.tag(request)),
                                      shape_cell(index_.shape(request)),
                                      size_cell(index_.bytes(request)),
                                      event_cell(index_.born(request)),
                                      index_cell(index_.trace().requests[request].line),
                                      index_.phase_name(survivor.phase),
                                      fate_cell(survivor.fate)};
           });
}

}  // namespace vkpool
