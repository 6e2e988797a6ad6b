#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace vkpool {

/// Bad usage, bad input or an unwritable output. The message says what to do about it.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// No device can be opened as asked.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename Error = InputError, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace vkpool
