#pragma once

#include <string>

namespace vkpool {

/// A library that is loaded at run time and never unloaded.
class SharedLibrary {
 public:
  /// `path` is a file, and is not searched for. Throws an InputError.
  explicit SharedLibrary(const std::string& path);
  /// Finds the Vulkan loader where the system keeps it. Throws an InputError.
  static SharedLibrary vulkan_loader();
  /// Returns null if it has no such symbol.
  void* find(const std::string& symbol) const;

 private:
  explicit SharedLibrary(void* handle);

  void* handle_;
};

}  // namespace vkpool
