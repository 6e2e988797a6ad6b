#pragma once

#include "core/json_file.h"

namespace vkpool {

/// `fresh`, with the worse of each figure of the two baseline entries.
Json widen_entry(const Json& old, Json fresh);

}  // namespace vkpool
