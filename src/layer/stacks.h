#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "system/symbols.h"

namespace vkpool {

/// Names the calling thread's frames, from symbol tables and whatever debug information is inside
/// the binaries.
class Stacks {
 public:
  /// Returns a line for each frame, innermost first. The result lives as long as this object.
  /// Several threads may call this at once.
  const std::string& current();

 private:
  std::mutex mutex_;
  Symbols symbols_;
  std::map<std::vector<void*>, std::string> known_;
  std::map<void*, std::string> frames_;
};

}  // namespace vkpool
