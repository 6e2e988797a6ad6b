#pragma once

#include "plan/search/part.h"

namespace vkpool {

/// The quickest plan of a plain part: best fit in the order of time, as an allocator would do it,
/// above all obstacles.
Offsets sweep_fit(const Part& part);

}  // namespace vkpool
