#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "system/platform.h"

// What `vkpool record` and the layer agree on.

namespace vkpool {

inline constexpr const char* kLayerName = "VK_LAYER_VKPOOL_record";
inline constexpr const char* kTraceVariable = "VKPOOL_TRACE";
inline constexpr const char* kStacksVariable = "VKPOOL_STACKS";
inline constexpr const char* kFramesVariable = "VKPOOL_FRAMES";
/// A file with one `TraceState` for each trace begun so far.
inline constexpr const char* kTraceStatesVariable = "VKPOOL_TRACE_STATES";
/// The process id of `vkpool record`.
inline constexpr const char* kRecorderVariable = "VKPOOL_RECORDER";

enum class TraceState : char {
  /// Written by the process that `vkpool record` started, whose exit code it will see.
  by_child = 'c',
  by_descendant = 'd',
  /// The layer could not write, and dropped the rest.
  failed = '!',
  /// The layer could not create the file, so whatever has its name is older.
  not_created = '?',
  /// Closed after the wanted number of marks.
  complete = '.',
};

/// "a.json" for the first, then "a.extra-2.json", which nobody would have named a file of their
/// own.
inline std::string numbered_trace_path(std::string path, uint64_t number) {
  if (number == 1) return path;
  const size_t name = path.find_last_of(kFolderSeparators) + 1;
  const size_t json = path.find(".json", name);
  return path.insert(std::min(json, path.size()), ".extra-" + std::to_string(number));
}

}  // namespace vkpool
