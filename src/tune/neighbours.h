#pragma once

#include <vector>

#include "tune/space.h"

namespace vkpool {

/// For each of the space's `policies`, returns the settings that differ by one step of one option.
/// Only numbers have steps, and values more than a factor of two apart are not neighbours.
std::vector<std::vector<size_t>> find_neighbours(const Space& space);

}  // namespace vkpool
