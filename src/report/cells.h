#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/charts.h"
#include "report/document.h"

// Cells that read well and sort by their value.

namespace vkpool {

inline constexpr const char* kNoValue = "n/a";
/// The glyphs are those of a bar's four parts; a page shows their colours instead.
inline constexpr const char* kSplitTitle = "█ live ▓ padding ▒ stranded ░ idle";

/// A mean, rounded.
inline uint64_t whole_bytes(double bytes) {
  return static_cast<uint64_t>(std::min(bytes + 0.5, 0x1p63));
}
/// "5.87×".
std::string format_overhead(std::optional<double> overhead);
/// "'a', 'b' and 3 more". `total` counts the names that were not even passed.
std::string list_names(const std::vector<std::string>& names, size_t total);

Cell count_cell(uint64_t count, Tone tone = Tone::plain);
Cell mb_cell(uint64_t bytes, Tone tone = Tone::plain);
Cell size_cell(uint64_t bytes);
Cell percent_cell(std::optional<double> share, Tone tone = Tone::plain);
Cell overhead_cell(std::optional<double> overhead, Tone tone = Tone::plain);
/// Up to four shares of a full bar.
Cell bar_cell(std::vector<double> shares);
/// "▁▂▃▅█": the highest value in each slice of the events up to `end`, against `full`.
Cell sparkline_cell(const Series& series, uint32_t events, uint32_t end, uint64_t full);

/// A column of users' text.
inline Column name_column(std::string title) { return {std::move(title), Align::left, 44}; }
inline Column bar_column() { return {"", Align::left}; }

}  // namespace vkpool
