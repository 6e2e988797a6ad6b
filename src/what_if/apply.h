#pragma once

#include <vector>

#include "what_if/change.h"
#include "what_if/draft.h"

namespace vkpool {

/// Makes the changes, and returns their effects in the order in which they were made. Throws an
/// InputError that names the option.
std::vector<Effect> apply_changes(Draft& draft, std::vector<Change> changes);

}  // namespace vkpool
