#pragma once

#include <string>
#include <vector>

#include "trace/limits.h"
#include "trace/trace.h"

namespace vkpool {

struct LoadOptions {
  /// Skip a stray return, and let a second alloc of a live id return the first.
  bool lenient = false;
  TraceLimits limits;
};

/// Reads any form of trace, told apart by content. "-" is standard input. Throws an InputError
/// that names the file, the line and the cause.
Trace load_trace(const std::string& path, const LoadOptions& options = {});

/// Replaces each folder by the traces in it, in name order. Throws if a folder has none.
std::vector<std::string> expand_folders(const std::vector<std::string>& paths);

}  // namespace vkpool
