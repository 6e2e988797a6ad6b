#include "system/shared_library.h"

#include <dlfcn.h>

#include <filesystem>

#include "core/error.h"

namespace vkpool {

SharedLibrary::SharedLibrary(const std::string& path)
    : SharedLibrary(::dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL)) {}

SharedLibrary SharedLibrary::named(const char* file_name) {
  return SharedLibrary(::dlopen(file_name, RTLD_NOW | RTLD_LOCAL));
}

SharedLibrary::SharedLibrary(void* handle) : handle_(handle) {
  if (handle_ == nullptr) fail("cannot load it: {}", ::dlerror());
}

void* SharedLibrary::find(const std::string& symbol) const {
  return ::dlsym(handle_, symbol.c_str());
}

}  // namespace vkpool
