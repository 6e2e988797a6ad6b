#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

struct Dwfl;

namespace vkpool {

/// Names the calling thread's frames, from symbol tables and whatever debug information is inside
/// the binaries.
class Stacks {
 public:
  /// Returns a line for each frame, innermost first. The result lives as long as this object.
  /// Several threads may call this at once.
  const std::string& current();

 private:
  void add_frame(void* address, std::string& stack);

  std::mutex mutex_;
  Dwfl* session_ = nullptr;
  std::map<std::vector<void*>, std::string> known_;
  std::map<void*, std::string> lines_;
};

}  // namespace vkpool
