#pragma once

#include <string>

#include "gate/gate.h"
#include "run/options.h"

namespace vkpool {

/// Writes the report's runs to its baseline file, and returns a sentence on what it did. With
/// `partial`, the entries that this run lacks are kept. Throws an InputError.
std::string update_baseline(const Gate& gate, const GateReport& report, bool partial,
                            Observer& observer);

}  // namespace vkpool
