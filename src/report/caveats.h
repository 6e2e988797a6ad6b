#pragma once

#include <vector>

#include "advice/caveats.h"
#include "core/json_file.h"
#include "report/document.h"

namespace vkpool {

/// The contract's `caveats`.
Json caveats_json(const std::vector<Caveat>& caveats);
/// For a cell: "kind: text" for each.
std::string caveats_text(const std::vector<Caveat>& caveats);

/// One item for each text. `name_traces` is for a report on several.
void add_caveats(const std::vector<Caveat>& caveats, bool name_traces, List& list);

}  // namespace vkpool
