#pragma once

#include <string>
#include <vector>

#include "policy/registry.h"
#include "tune/tuning.h"
#include "verdict/finding.h"

namespace vkpool {

/// Names a setting by the options that were varied. The start is "the defaults" or "your settings".
std::string setting_name(const Space& space, size_t policy);
/// Says what to do and why. The first finding is the advice itself.
std::vector<Finding> tune_advice(const RunReport& report, const Tuning& tuning);

/// Returns the variable that gives the winner's options to the real allocator, keeping the
/// program's other settings. There is none where the model does not reproduce a snapshot.
std::optional<Environment> winning_environment(const RunReport& report, const Tuning& tuning);

}  // namespace vkpool
