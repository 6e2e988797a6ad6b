#pragma once

#include <optional>
#include <vector>

#include "cli/commands.h"

namespace vkpool {

/// Runs the policies, or with `--shard` its part of that work, and writes the report. A `space`
/// makes it a search of that.
ExitCode run_sweep(const Arguments& arguments, const std::vector<NamedPolicy>& policies,
                   std::optional<Space> space);

}  // namespace vkpool
