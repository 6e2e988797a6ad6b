#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/path.h"

namespace vkpool {

/// Makes the Vulkan loader of each program that we start look for a layer's manifest. Returns a
/// warning if it is known not to.
std::optional<std::string> offer_layer(const Path& manifest);

}  // namespace vkpool
