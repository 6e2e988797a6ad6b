#pragma once

#include <vector>

#include "tune/space.h"

namespace vkpool {

/// For each of the space's `policies`: the settings that differ from it by one step of one option.
/// Only numbers have steps, and values more than twice apart are no neighbours.
std::vector<std::vector<size_t>> find_neighbours(const Space& space);

}  // namespace vkpool
