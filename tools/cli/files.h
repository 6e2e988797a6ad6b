#pragma once

#include "cli/commands.h"

namespace vkpool {

/// Throws an InputError if an output cannot be written, is named twice, or is a file that the
/// command reads: a trace, a shard, a device profile, a plugin, a baseline or its limits. An output
/// may not replace any other baseline, capture or trace either, except a trace if `writes_trace` is
/// set.
void require_separate_files(const Arguments& arguments, bool writes_trace);

}  // namespace vkpool
