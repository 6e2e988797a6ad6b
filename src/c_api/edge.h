#pragma once

#include <algorithm>
#include <optional>

#include "runtime/allocator.h"
#include "runtime/guarded.h"
#include "vkpool/vkpool.h"

// The edge of the C interface, where exceptions become statuses and sized structures are copied.

// NOLINTNEXTLINE(readability-identifier-naming): its name in C.
struct vkpool_allocator : vkpool::Allocator {
  using Allocator::Allocator;
};

namespace vkpool {

/// Keeps the failure for this thread to ask about.
vkpool_status report(const Failure& failure) noexcept;

template <typename Action>
vkpool_status status_of(Action action) noexcept {
  const auto failure = guarded<std::optional<Failure>>([&] {
    action();
    return std::nullopt;
  });
  return failure ? report(*failure) : VKPOOL_SUCCESS;
}

template <typename T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail("`{}` is null", name);
  return *pointer;
}

template <typename Action>
vkpool_status status_of(vkpool_allocator* allocator, Action action) noexcept {
  return status_of([&] { action(required(allocator, "allocator")); });
}

/// No structure has grown yet. One that does must go on accepting its first size.
template <typename T>
void check_size(const T* given, const char* name) {
  // A size above this is that of a structure that was never initialised.
  constexpr uint32_t kLargest = 1024;
  if (required(given, name).struct_size < sizeof(T) || given->struct_size > kLargest)
    fail("`{}` has a struct_size of {}; set it to the structure's size", name, given->struct_size);
}

/// A caller with a newer header may pass a longer structure, as long as it leaves the rest 0.
template <typename T>
const T& checked(const T* given, const char* name) {
  check_size(given, name);
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  if (std::any_of(bytes + sizeof(T), bytes + given->struct_size,
                  [](auto byte) { return byte != 0; }))
    fail("`{}` sets a field that vkpool {} does not know; upgrade it", name, VKPOOL_VERSION);
  return *given;
}

/// Fields that this version does not know are left alone.
template <typename T>
void write_sized(T value, T* result) {
  value.struct_size = result->struct_size;
  *result = value;
}

inline std::string_view text_or_empty(const char* text) { return text != nullptr ? text : ""; }

inline void require_known_flags(uint32_t flags, uint32_t known) {
  if ((flags & ~known) != 0)
    fail("the flags {:#x} are unknown, or do not apply to this call", flags & ~known);
}

}  // namespace vkpool
