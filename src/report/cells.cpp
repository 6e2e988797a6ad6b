#include "report/cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.h"
#include "core/units.h"

namespace vkpool {
namespace {

Cell sortable(std::string text, std::optional<double> value, Tone tone) {
  Cell cell(std::move(text), tone);
  cell.value = value.value_or(-1);
  return cell;
}

Tone tone_of(Severity severity) {
  switch (severity) {
    case Severity::info: break;
    case Severity::advice: return Tone::strong;
    case Severity::aside: return Tone::faint;
    case Severity::good: return Tone::good;
    case Severity::warning: return Tone::warning;
    case Severity::bad: return Tone::bad;
  }
  return Tone::plain;
}

}  // namespace

std::string csv_text(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

List list_of(const std::vector<Finding>& findings) {
  List list;
  for (const Finding& finding : findings) {
    list.items.push_back({(finding.policy.empty() ? "" : finding.policy + ": ") + finding.text,
                          tone_of(finding.severity)});
  }
  return list;
}

Cell picking(Cell cell, Pick pick) {
  cell.pick = std::move(pick);
  return cell;
}

Cell policy_cell(const std::string& policy, bool is_yours, Tone tone) {
  Cell cell = picking({policy, tone}, {{"policy", policy}});
  if (!is_yours) cell.copy = "-p " + shell_word(policy);
  return cell;
}

Cell owner_cell(const char* kind, const std::string& name) { return picking(name, {{kind, name}}); }

Cell count_cell(uint64_t count, Tone tone) { return sortable(format_count(count), count, tone); }

Cell mb_cell(uint64_t bytes, Tone tone) { return sortable(format_mb(bytes), bytes, tone); }

Cell size_cell(uint64_t bytes) { return sortable(format_size(bytes), bytes, Tone::plain); }

Cell percent_cell(std::optional<double> share, Tone tone) {
  return sortable(share ? format_percent(*share) : kNoValue, share, tone);
}

Cell bind_cell(double bind_rate, Tone tone) {
  Cell cell = percent_cell(bind_rate, tone);
  if (bind_rate == 0) cell.text.clear();
  return cell;
}

Cell overhead_cell(std::optional<double> overhead, Tone tone) {
  return sortable(format_overhead(overhead), overhead, tone);
}

Cell bar_cell(std::vector<double> shares) {
  constexpr std::array kGlyphs{"█", "▓", "▒", "░"};
  const double width = shares.size() > 1 ? 34 : 20;
  std::string text;
  double sum = 0;
  long drawn = 0;
  for (size_t part = 0; part < shares.size(); ++part) {
    sum += shares[part];
    // In a split, the live part is the reference for the others, however small it is.
    const long least = shares.size() > 1 && shares[0] > 0 ? 1 : 0;
    for (; drawn < std::max(std::lround(std::min(sum, 1.0) * width), least); ++drawn)
      text += kGlyphs.at(part);
  }
  if (text.empty() && sum > 0) text = "▏";
  Cell cell = sortable(std::move(text), sum, Tone::plain);
  cell.bar = std::move(shares);
  return cell;
}

Cell sparkline_cell(const Series& series, uint32_t events, uint32_t end, uint64_t full) {
  constexpr std::array kLevels{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const uint64_t width = std::min<uint64_t>(60, events);
  std::string text;
  size_t sample = 0;
  for (uint64_t slice = 0; slice < width && slice * events / width < end; ++slice) {
    const uint64_t from = slice * events / width;
    const uint64_t to = (slice + 1) * events / width;
    while (sample + 1 < series.size() && series[sample + 1].event <= from) ++sample;
    uint64_t highest = 0;
    for (size_t next = sample; next < series.size() && series[next].event < to; ++next) {
      highest = std::max(highest, series[next].bytes);
    }
    text += kLevels.at(std::lround(std::min(fraction(highest, full), 1.0) * (kLevels.size() - 1)));
  }
  return text;
}

}  // namespace vkpool
