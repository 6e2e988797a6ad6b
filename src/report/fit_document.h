#pragma once

#include <vector>

#include "core/result.h"
#include "render/document.h"

namespace vkpool {

/// What fits where, and with how much headroom in each heap. Empty for results of one device.
Document fit_document(const std::vector<Result>& results);

}  // namespace vkpool
