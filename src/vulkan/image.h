#pragma once

#include "vulkan/resource.h"

namespace vkpool {

/// Creates the image that `resource.desc` describes, and sets the usage that it really has. Throws
/// CallFailed, with `RefusedBy::image_format` if the device does not support such an image.
void create_image(Context& context, Resource& resource);

}  // namespace vkpool
