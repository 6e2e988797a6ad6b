#pragma once

#include <string>

#include "advice/choice.h"

// The wording that several verdicts share.

namespace vkpool {

/// Says what kept a policy that wanted sparse binding from using it, if anything did.
std::vector<std::string> describe_sparse_limits(const Result& result);
/// Returns text such as "12 allocations", or "12 allocations with 30 binds".
std::string describe_calls(const Cost& cost);
/// Returns text such as "99.30% reuse", or "99.30% reuse and 0.52% binds".
std::string describe_rates(double reuse_rate, double bind_rate);
/// Returns text such as "13.1 MB and 12 allocations": a mean and a sum if there are several traces.
std::string describe_cost(const Cost& cost);
/// Returns text such as "4,210 allocations that take 9,000.0 MB from the device".
std::string describe_churn(const Cost& cost);

/// Returns text such as "saves 96.0 MB (24.0%)", or says why no saving is claimed.
std::string describe_saving(const Cost& yours, const Candidate& other);
/// Returns text such as "yours today: 23.8 MB and 9 allocations; with policy bump: ...".
std::string describe_saving(const Result& recorded, const Result& other);

/// For a run that failed: "Its figures cover the first 12 of 40 requests."
std::string describe_coverage(const Result& result);

}  // namespace vkpool
