#pragma once

#include <vector>

#include "core/result.h"
#include "verdict/finding.h"

namespace vkpool {

/// Says why a policy did not finish, what limit it broke, and what its figures do not cover.
std::vector<Finding> result_findings(const std::vector<Result>& results);

}  // namespace vkpool
