#pragma once

#include <string>

#include "render/document.h"
#include "verdict/what_if.h"

// The output of `vkpool what-if`.

namespace vkpool {

Document what_if_document(const WhatIfReport& report, Medium medium);
/// Writes the "vkpool-what-if" format.
std::string what_if_json(const WhatIfReport& report);
/// One row for each policy on each device.
std::string what_if_csv(const WhatIfReport& report);

}  // namespace vkpool
