#pragma once

#include <string>
#include <vector>

#include "core/json_file.h"
#include "render/document.h"
#include "verdict/gate.h"

// The tables and JSON that every output of `gate` and `diff` shares.

namespace vkpool {

/// The tags and shapes that changed most.
/// On a page, each name leads to its requests in the view that `where` picks.
void add_shift_tables(const Explanation& explanation, const Pick& where, Document& document);
Json to_json(const Explanation& explanation);
/// Writes a whole number if the metric is a whole number.
Json to_json(const Gauge& gauge, const std::optional<Fraction>& value);

}  // namespace vkpool
