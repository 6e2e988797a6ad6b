#pragma once

#include <string>
#include <vector>

#include "core/json_file.h"
#include "gate/gate.h"
#include "report/document.h"

// The wording that every output of `gate` and `diff` shares.

namespace vkpool {

/// The ideal device goes without saying.
inline std::string policy_on_device(const std::string& policy, const std::string& device) {
  return device == "sim" ? policy : policy + " on " + device;
}

/// "gpt2-decode under bump", for a result or a problem.
template <typename Subject>
std::string describe_subject(const Subject& subject) {
  return subject.trace + " under " + policy_on_device(subject.policy, subject.device);
}

/// A failed check in full: the figures, who did it, and the first event over the limit.
std::vector<std::string> describe_failure(const Judgement& judgement, const Check& check);
/// How the footprint changed, and whether the trace did.
std::vector<std::string> describe_explanation(const Explanation& explanation);
/// "Mostly from the tag 'kv' (…)", or nothing.
std::vector<std::string> describe_suspects(const Explanation& explanation, Metric metric);

/// The tags and shapes that changed most.
void add_shift_tables(const Explanation& explanation, Document& document);
Json to_json(const Explanation& explanation);
/// A whole number where the metric is one.
Json to_json(const Gauge& gauge, const std::optional<Fraction>& value);

}  // namespace vkpool
