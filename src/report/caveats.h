#pragma once

#include <vector>

#include "advice/caveats.h"
#include "render/document.h"
#include "results/result_json.h"

namespace vkpool {

/// Returns "kind: text" for each caveat, for use in a cell.
std::string caveats_text(const std::vector<Caveat>& caveats);

/// Adds one item for each distinct text. Set `name_traces` for a report on several traces.
void add_caveats(const std::vector<Caveat>& caveats, bool name_traces, List& list);

}  // namespace vkpool
