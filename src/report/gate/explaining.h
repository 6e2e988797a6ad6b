#pragma once

#include <string>
#include <vector>

#include "core/json_file.h"
#include "gate/gate.h"
#include "report/document.h"

// The wording that every output of `gate` and `diff` shares.

namespace vkpool {

/// "gpt2-decode under bump".
std::string describe_subject(const std::string& trace, const std::string& policy);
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
