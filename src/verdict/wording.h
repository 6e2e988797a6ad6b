#pragma once

#include <string>

#include "advice/choice.h"

// The wording that several verdicts share.

namespace vkpool {

/// "13.1 MB and 12 allocations". Over several traces those are a mean and a sum.
std::string describe_cost(const Cost& cost);
/// "4,210 allocations that take 9,000.0 MB from the device".
std::string describe_churn(const Cost& cost);

/// "saves 96.0 MB (24.0%)", or why no saving is claimed.
std::string describe_saving(const Cost& yours, const Candidate& other);
/// "yours today: 23.8 MB and 9 allocations; with policy bump: ...".
std::string describe_saving(const Result& recorded, const Result& other);

/// For a run that failed: "Its figures cover the first 12 of 40 requests."
std::string describe_coverage(const Result& result);

}  // namespace vkpool
