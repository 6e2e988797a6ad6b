#pragma once

#include <string_view>

namespace vkpool {

#ifdef _WIN32
inline constexpr bool kIsWindows = true;
#else
inline constexpr bool kIsWindows = false;
#endif

/// What stands between the folders in a variable such as PATH.
inline constexpr std::string_view kListSeparator = kIsWindows ? ";" : ":";
inline constexpr std::string_view kFolderSeparators = kIsWindows ? "/\\" : "/";
inline constexpr std::string_view kProgramSuffix = kIsWindows ? ".exe" : "";

}  // namespace vkpool
