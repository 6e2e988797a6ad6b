#pragma once

#include <string>

#include "system/platform.h"

namespace vkpool {

/// A library that is loaded at run time and never unloaded.
class SharedLibrary {
 public:
  /// `path` is a file, and is not searched for. Throws an InputError.
  explicit SharedLibrary(const std::string& path);
  /// Finds a library where the system keeps it. Throws an InputError.
  static SharedLibrary named(const char* file_name);
  static SharedLibrary vulkan_loader() {
    return named(kIsWindows ? "vulkan-1.dll" : "libvulkan.so.1");
  }
  /// Returns null if it has no such symbol.
  void* find(const std::string& symbol) const;

 private:
  explicit SharedLibrary(void* handle);

  void* handle_;
};

}  // namespace vkpool
