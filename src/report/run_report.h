#pragma once

#include <string>

#include "advice/comparison.h"
#include "analysis/run.h"
#include "render/document.h"

// The output of `vkpool replay` and `vkpool compare`.

namespace vkpool {

/// Writes the "vkpool-report" format.
std::string run_json(const RunReport& report);
/// Adds each result's rank, the means and the recommendation to `run_json`. There is a comparison
/// for each report, and a report for each device.
std::string compare_json(const std::vector<RunReport>& reports,
                         const std::vector<Comparison>& comparisons);
/// One row for each result, with the JSON's names.
std::string run_csv(const RunReport& report);

Document replay_document(const RunReport& report, Medium medium);
/// Each device in turn, and what fits where.
Document compare_document(const std::vector<RunReport>& reports,
                          const std::vector<Comparison>& comparisons, Medium medium);

}  // namespace vkpool
