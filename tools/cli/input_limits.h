#pragma once

#include <string_view>

#include "trace/limits.h"

namespace vkpool {

/// Applies "name=value,...", as `--limit` takes it. Throws an InputError.
void set_input_limits(std::string_view text, TraceLimits& limits);

}  // namespace vkpool
