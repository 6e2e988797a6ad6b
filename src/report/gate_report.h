#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/run.h"
#include "gate/difference.h"
#include "gate/gate.h"
#include "render/document.h"

// The output of `vkpool gate` and `vkpool diff`.

namespace vkpool {

/// The outcome and what to do next, which `gate_document` includes.
Document gate_verdict(const GateReport& report);
Document gate_document(const GateReport& report, Medium medium);
/// Writes the "vkpool-report" format, with each result's checks and the verdict.
std::string gate_json(const GateReport& report);

std::string gate_junit(const GateReport& report);
/// Workflow commands for GitHub's log.
std::string gate_annotations(const GateReport& report);
/// For github-action-benchmark, which takes one direction in each file.
std::string gate_benchmark(const GateReport& report, bool bigger_is_better);
/// Bencher Metric Format.
std::string gate_bencher(const GateReport& report);

Document diff_document(const DiffReport& report, Medium medium);
std::string diff_json(const std::vector<Difference>& differences);

}  // namespace vkpool
