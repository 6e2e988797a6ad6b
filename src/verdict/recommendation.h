#pragma once

#include <string>
#include <vector>

#include "advice/comparison.h"

namespace vkpool {

/// What to do and why, a sentence or two each. The first is the advice itself.
std::vector<std::string> recommendation(const RunReport& report, const Comparison& comparison);

}  // namespace vkpool
