#pragma once

#include <cstddef>

namespace vkpool {

/// The number of cores that this process may run on, which is at least 1.
size_t usable_cores();

}  // namespace vkpool
