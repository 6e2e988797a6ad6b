#pragma once

#include <string>

#include "analysis/comparison.h"
#include "analysis/run.h"
#include "report/document.h"

// The output of `vkpool replay` and `vkpool compare`.

namespace vkpool {

/// The contract's "vkpool-report".
std::string run_json(const RunReport& report);
/// The same, with each result's rank, the means and the recommendation.
std::string compare_json(const RunReport& report, const Comparison& comparison);
/// One row for each result, with the JSON's names.
std::string run_csv(const RunReport& report);

Document replay_document(const RunReport& report, Medium medium);
Document compare_document(const RunReport& report, const Comparison& comparison, Medium medium);
/// Which policy to ship and why, a sentence each.
std::vector<std::string> recommendation(const Comparison& comparison);

}  // namespace vkpool
