#pragma once

#include <string>
#include <vector>

#include "analysis/run.h"
#include "report/cells.h"
#include "verdict/result_findings.h"

// The wording that every table of results shares.

namespace vkpool {

/// "llvmpipe, cpu, Mesa 22.3.6".
std::string describe_device(const DeviceInfo& device);
/// "Device: sim, the ideal device (simulated); budget 64.0 MB".
std::string describe_setting(const RunReport& report);
/// "gpt2-decode: 13,216 requests, live peak 182.8 MB". `where` follows the name.
std::string describe_run(const TraceRun& trace, const std::string& where = "");

/// Policy, reuse, steady reuse, allocations, footprint, overhead and status. If any policy binds,
/// its bind rates follow the reuse.
Table figures_table(const std::vector<Result>& results);
/// The four parts of a footprint, as a share of `full`.
Cell split_bar(const Breakdown& split, uint64_t full);
/// Adds a split bar for each result to a `figures_table`.
void add_split_bars(const std::vector<Result>& results, Table& table);

bool heaps_are_worth_showing(const std::vector<Result>& results);
Table heap_table(const std::vector<Result>& results);

}  // namespace vkpool
