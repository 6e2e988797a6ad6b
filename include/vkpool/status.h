#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "vkpool/export.h"

namespace vkpool {

enum class Status : uint8_t {
  ok,
  out_of_memory,
  too_many_allocations,
  allocation_too_large,
  no_memory_type,
  corrupt,
  device_lost,
  // Only the library returns these two. The command line exits with 2 and 3 instead.
  bad_input,
  no_device,
};

/// Returns the spelling used in reports.
VKPOOL_API std::string_view to_string(Status status);

/// What refused a request. Later versions may add values at the end.
enum class RefusedBy : uint8_t {
  nothing,
  budget,
  heap,
  policy,
  driver,
  host,
  max_allocation_count,
  max_allocation_size,
  max_buffer_size,
  image_format,
  sparse_address_space,
};

/// The spelling of each value of `RefusedBy` in reports and in `Failure::limit`.
inline constexpr auto kRefusedByNames = std::to_array<std::string_view>(
    {"", "budget", "heap", "policy", "driver", "host", "maxMemoryAllocationCount",
     "maxMemoryAllocationSize", "maxBufferSize", "image format", "sparseAddressSpaceSize"});

struct Failure {
  Status status = Status::out_of_memory;
  std::string message;
  /// Names the limit that refused the request. It is empty if no limit did.
  std::string limit;

  static Failure refusal(Status cause, RefusedBy refuser, std::string text) {
    return {cause, std::move(text), std::string(kRefusedByNames[static_cast<size_t>(refuser)])};
  }

  /// Returns `limit` as a value to compare or switch on.
  RefusedBy refused_by() const {
    for (size_t index = 0; index < kRefusedByNames.size(); ++index) {
      if (limit == kRefusedByNames[index]) return static_cast<RefusedBy>(index);
    }
    return RefusedBy::nothing;
  }
};

/// Holds a value or a `Failure`. Running out of memory is never an exception.
template <typename T>
class [[nodiscard]] Outcome {
 public:
  Outcome(T value) : state_(std::move(value)) {}
  Outcome(Failure failure) : state_(std::move(failure)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<T>(state_); }
  T* operator->() { return &std::get<T>(state_); }
  const T& operator*() const { return std::get<T>(state_); }
  const T* operator->() const { return &std::get<T>(state_); }
  const Failure& failure() const { return std::get<Failure>(state_); }

 private:
  std::variant<T, Failure> state_;
};

template <typename T>
std::optional<Failure> failure_of(const Outcome<T>& outcome) {
  return outcome ? std::nullopt : std::optional(outcome.failure());
}

}  // namespace vkpool
