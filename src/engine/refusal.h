#pragma once

#include <string>

#include "engine/ledger.h"
#include "engine/spec_resolver.h"

namespace vkpool {

/// What to add to a refusal's message: the limits side by side, whether the request or the policy's
/// block is at fault, and why this heap was chosen.
std::string explain_refusal(const Failure& failure, uint32_t spec, const SpecResolver& resolver,
                            const Ledger& ledger, const DeviceInfo& device);

}  // namespace vkpool
