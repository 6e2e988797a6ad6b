#pragma once

#include <optional>
#include <span>
#include <string>

#include "plan/problem.h"

namespace vkpool {

/// The first misalignment or overlap among the buffers that have an offset. It shares no code with
/// the search.
std::optional<std::string> find_illegal_offset(std::span<const Buffer> buffers);

/// "'x' (line 3)".
std::string describe_buffer(const Buffer& buffer);

}  // namespace vkpool
