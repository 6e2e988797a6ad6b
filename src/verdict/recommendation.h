#pragma once

#include <string>
#include <vector>

#include "advice/comparison.h"
#include "advice/torch_settings.h"

namespace vkpool {

/// Returns std::nullopt unless the traces are PyTorch's, and its model was among the policies.
std::optional<TorchAdvice> torch_advice(const RunReport& report, const Comparison& comparison);

/// Says what to do and why, in a sentence or two for each item. The first item is the advice
/// itself.
std::vector<std::string> recommendation(const RunReport& report, const Comparison& comparison);

}  // namespace vkpool
