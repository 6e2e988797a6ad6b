#pragma once

#include <string>
#include <vector>

#include "gate/gate.h"
#include "verdict/finding.h"

// What `gate` and `diff` conclude about a change.

namespace vkpool {

/// A failed check in full: the figures, who did it, and the first event over the limit.
std::vector<std::string> describe_failure(const Judgement& judgement, const Check& check);
/// How the footprint changed, and whether the trace did.
std::vector<std::string> describe_explanation(const Explanation& explanation);
/// "Mostly from the tag 'kv' (…)", or nothing.
std::vector<std::string> describe_suspects(const Explanation& explanation, Metric metric);

/// Returns the problems of the whole run, and what is worth a word though it broke no limit.
std::vector<Finding> gate_remarks(const GateReport& report);

}  // namespace vkpool
