#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/path.h"

// The steps of files.cpp that each system does in its own way.

namespace vkpool {

/// Why a step failed, or std::nullopt if it did not.
using WriteError = std::optional<std::string>;

/// `path` is an existing file or folder.
WriteError check_permission(const Path& path);
WriteError append_bytes(const Path& path, std::string_view contents);
/// Writes `draft` to the disk and renames it. Not even Ctrl-C leaves the draft behind.
WriteError replace_through(const Path& draft, const Path& target, std::string_view contents);

}  // namespace vkpool
