#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/charts.h"
#include "core/json_file.h"
#include "core/text.h"
#include "core/units.h"
#include "render/document.h"
#include "verdict/finding.h"

// Cells that read well and sort by their value.

namespace vkpool {

Cell count_cell(uint64_t count, Tone tone = Tone::plain);
Cell mb_cell(uint64_t bytes, Tone tone = Tone::plain);
Cell size_cell(uint64_t bytes);
Cell percent_cell(std::optional<double> share, Tone tone = Tone::plain);
/// It is blank for a policy that never binds.
Cell bind_cell(double bind_rate, Tone tone = Tone::plain);
Cell overhead_cell(std::optional<double> overhead, Tone tone = Tone::plain);
/// Up to four shares of a full bar.
Cell bar_cell(std::vector<double> shares);
/// "▁▂▃▅█": the highest value in each slice of the events up to `end`, against `full`.
Cell sparkline_cell(const Series& series, uint32_t events, uint32_t end, uint64_t full);

/// Makes the cell a link on a page.
Cell picking(Cell cell, Pick pick);
/// A policy's name. On a page it shows that policy, and its option can be copied unless it is
/// the program's own allocator.
Cell policy_cell(const std::string& policy, bool is_yours, Tone tone = Tone::plain);
/// A name that narrows a page to its requests. `kind` is "tag", "shape", "role" and so on.
Cell owner_cell(const char* kind, const std::string& name);

/// Returns a JSON value as a CSV cell has it. Null is empty.
std::string csv_text(const Json& value);

/// Shows each finding in the tone of its severity, after its policy's name if it has one.
List list_of(const std::vector<Finding>& findings);

/// A column of users' text.
inline Column name_column(std::string title) { return {std::move(title), Align::left, 44}; }
inline Column bar_column() { return {"", Align::left}; }

}  // namespace vkpool
