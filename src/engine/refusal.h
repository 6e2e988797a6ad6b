#pragma once

#include <string>

#include "engine/demands.h"
#include "engine/ledger.h"

namespace vkpool {

/// What to add to a refusal's message: the limits side by side, whether the request or the policy's
/// block is at fault, and why this heap was chosen.
std::string explain_refusal(const Failure& failure, const RequestSpec& wanted, uint32_t spec,
                            const Demands& demands, const Ledger& ledger, const DeviceInfo& device);

}  // namespace vkpool
