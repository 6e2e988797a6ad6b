#pragma once

#include "cli/commands.h"

namespace vkpool {

/// Throws an InputError if an output cannot be written, is named twice, or is a file that the
/// command reads: a trace, a shard, a device profile, a plugin, a baseline or its limits. Nor may
/// it replace any baseline, capture or trace, except a trace if the command `writes_trace`.
void require_separate_files(const Arguments& arguments, bool writes_trace);

}  // namespace vkpool
