#pragma once

#include <optional>
#include <string>

#include "report/run_report.h"

// The wording that every table of results shares.

namespace vkpool {

inline constexpr const char* kNoValue = "n/a";

/// "llvmpipe (cpu; Mesa 22.3.6)".
std::string describe_device(const DeviceInfo& device);
/// "gpt2-decode: 13,216 requests, live peak 182.8 MB".
std::string describe_run(const TraceRun& trace);
/// "5.87×".
std::string format_overhead(std::optional<double> overhead);

/// Policy, reuse, steady reuse, allocations, footprint, overhead and status.
Table figures_table(const std::vector<Result>& results);
/// Why a policy did not finish, what limit it broke, and what its figures do not cover.
List findings(const std::vector<Result>& results);

}  // namespace vkpool
