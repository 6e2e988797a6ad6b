#pragma once

#include <filesystem>
#include <string>

#include "core/path.h"

// These stand in for the standard library's own, which lose the server from a Windows path such as
// \\server\share.

namespace vkpool {

std::filesystem::path absolute_path(const Path& path);
/// Resolves each "." and ".." of an absolute path, without a look at the disk.
std::filesystem::path without_dots(const Path& path);
/// The absolute path with every link followed. The file need not exist.
std::filesystem::path real_path(const Path& path, std::error_code& error);
/// The path with forward slashes, which every system takes, so that reports are the same on all.
std::string portable_text(const Path& path);
/// Equal for names that the system does not tell apart, as Windows does not by their case.
std::string folded_name(const Path& path);

}  // namespace vkpool
