#pragma once

#include <vector>

#include "advice/caveats.h"
#include "render/document.h"
#include "results/result_json.h"

namespace vkpool {

/// For a cell: "kind: text" for each.
std::string caveats_text(const std::vector<Caveat>& caveats);

/// One item for each text. `name_traces` is for a report on several.
void add_caveats(const std::vector<Caveat>& caveats, bool name_traces, List& list);

}  // namespace vkpool
