#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/run.h"
#include "gate/divergence.h"
#include "gate/gate.h"
#include "report/document.h"

// The output of `vkpool gate` and `vkpool diff`.

namespace vkpool {

/// The outcome and what to do next, which `gate_document` includes.
Document gate_verdict(const GateReport& report);
Document gate_document(const GateReport& report, Medium medium);
/// The contract's "vkpool-report", with each result's checks and the verdict. `run` has the same
/// results in the same order.
std::string gate_json(const GateReport& report, const RunReport& run);

std::string gate_junit(const GateReport& report);
/// Workflow commands for GitHub's log.
std::string gate_annotations(const GateReport& report);
/// For github-action-benchmark, which takes one direction in each file.
std::string gate_benchmark(const GateReport& report, bool bigger_is_better);
/// Bencher Metric Format.
std::string gate_bencher(const GateReport& report);

struct Difference {
  std::string before_label;
  std::string after_label;
  Measurement before;
  Measurement after;
  Explanation explanation;
  std::optional<Divergence> first;
  /// For two policies that first differ in a placement alone: where they first differ in memory.
  std::optional<Divergence> first_in_memory;

  /// The figures of a run that did not finish cover only its start.
  bool comparable() const { return !before.result.failure && !after.result.failure; }
};

Document diff_document(const std::vector<Difference>& differences, const DeviceInfo& device);
std::string diff_json(const std::vector<Difference>& differences);

}  // namespace vkpool
