#pragma once

#include <new>

#include "core/error.h"

namespace vkpool {

/// The edge of the library, where exceptions become values. `Result` can hold a Failure.
template <typename Result, typename Action>
Result guarded(Action action) try {
  try {
    return action();
  } catch (const CallFailed& error) {
    return error.failure();
  } catch (const DeviceError& error) {
    return Failure{Status::no_device, error.what()};
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return Failure{Status::bad_input, error.what()};
  } catch (...) {
    return Failure{Status::bad_input, "a hook or a policy threw an exception"};
  }
} catch (const std::bad_alloc&) {
  // Copying a message may fail too. These two strings are short enough to need no memory.
  return Failure::refusal(Status::out_of_memory, RefusedBy::host, "no host memory");
}

inline void raise_any(const std::optional<Failure>& failure) {
  if (failure) throw CallFailed(*failure);
}

}  // namespace vkpool
