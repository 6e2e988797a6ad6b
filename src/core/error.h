#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "vkpool/status.h"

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

/// Carries a refusal up to the Device interface or the library's edge, which returns it as a value.
class CallFailed : public std::runtime_error {
 public:
  explicit CallFailed(Failure failure)
      : std::runtime_error(failure.message), failure_(std::move(failure)) {}
  const Failure& failure() const { return failure_; }

 private:
  Failure failure_;
};

/// Returns the text for the current `errno`.
inline std::string last_system_error() { return std::generic_category().message(errno); }

template <typename Error = InputError, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace vkpool
