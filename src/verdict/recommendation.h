#pragma once

#include <string>
#include <vector>

#include "advice/comparison.h"

namespace vkpool {

/// Says what to do and why, in a sentence or two for each item. The first item is the advice
/// itself.
std::vector<std::string> recommendation(const RunReport& report, const Comparison& comparison);

}  // namespace vkpool
