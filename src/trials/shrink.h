#pragma once

#include <functional>

#include "trials/trial.h"

namespace vkpool {

/// A trial as small and plain as can be found that still `fails`.
Trial shrink(Trial trial, const std::function<bool(const Trial&)>& fails);

}  // namespace vkpool
