#pragma once

#include <vector>

#include "core/result.h"
#include "render/document.h"

namespace vkpool {

/// Shows what fits on which device, with each heap's headroom. It is empty for a single device.
Document fit_document(const std::vector<Result>& results);

}  // namespace vkpool
