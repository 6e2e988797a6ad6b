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
  struct Stack {
    /// A line for each frame, innermost first.
    std::string frames;
    /// The innermost function, if it has a name.
    std::string caller;
  };

  /// The result lives as long as this object. Several threads may call this at once.
  const Stack& current();

 private:
  void add_frame(void* address, Stack& stack);

  std::mutex mutex_;
  Dwfl* session_ = nullptr;
  std::map<std::vector<void*>, Stack> known_;
  std::map<void*, std::string> lines_;
};

}  // namespace vkpool
