#pragma once

#include <string>
#include <vector>

#include "gate/gate.h"
#include "verdict/finding.h"

// What `gate` and `diff` conclude about a change.

namespace vkpool {

/// Describes a failed check: the figures, the likely causes, and the first event over the limit.
std::vector<std::string> describe_failure(const Judgement& judgement, const Check& check);
/// How the footprint changed, and whether the trace did.
std::vector<std::string> describe_explanation(const Explanation& explanation);
/// Returns sentences such as "Mostly from the tag 'kv' (…)", or an empty list.
std::vector<std::string> describe_suspects(const Explanation& explanation, Metric metric);

/// Returns the problems of the whole run, and changes worth mentioning that broke no limit.
std::vector<Finding> gate_remarks(const GateReport& report);

}  // namespace vkpool
