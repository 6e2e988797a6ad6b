#pragma once

#include <optional>
#include <span>
#include <string>

#include "plan/problem.h"

namespace vkpool {

/// Describes the first misalignment or overlap among the buffers that have an offset. It shares no
/// code with the search.
std::optional<std::string> find_illegal_offset(std::span<const Buffer> buffers);

/// Returns text such as "'x' (line 3)".
std::string describe_buffer(const Buffer& buffer);

}  // namespace vkpool
