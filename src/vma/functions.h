#pragma once

#include "vma/api.h"

namespace vkpool::vma {

/// Finds Vulkan's functions as VMA does: among those that the program names, or else through its
/// vkGetInstanceProcAddr, or else through the system's loader. It refers to `info`.
FunctionLoader functions_for(const VmaAllocatorCreateInfo& info);

}  // namespace vkpool::vma
