#pragma once

#include "gate/gate.h"
#include "run/options.h"

namespace vkpool {

struct GateRequest {
  std::string baseline;
  bool update = false;
  bool widen = false;
  bool partial = false;
  /// The path of the file of limits. `limits` overrides that file.
  std::optional<std::string> config;
  Limits limits;
  /// Unless they are given, the budget and the warm-up are those of the baseline.
  bool budget_given = false;
  bool warmup_given = false;
};

/// Bad input and a missing device are not thrown. They are among the report's problems, so that
/// they reach the files that CI reads.
GateReport run_gate(const RunOptions& options, const GateRequest& request, Observer& observer);

}  // namespace vkpool
