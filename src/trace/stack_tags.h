#pragma once

#include "trace/trace.h"

namespace vkpool {

/// The key in `meta` of a recording whose tags are final.
inline constexpr const char* kTaggedKey = "tagged_from_stacks";

/// Gives each unnamed request of a Vulkan recording a tag from its stack. An allocator and the
/// program's wrappers around it are the frames that many stacks share, so the tag is the first
/// frame past those. It also fills in `common_frames`.
void tag_from_stacks(Trace& trace);

}  // namespace vkpool
