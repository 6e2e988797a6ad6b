#pragma once

// What compilers spell in their own ways.

#ifdef _WIN32
#define VKPOOL_EXPORT __declspec(dllexport)
#else
#define VKPOOL_EXPORT __attribute__((visibility("default")))
#endif

namespace vkpool {

/// Starts to fetch what `address` points to into the cache. Any address is allowed.
[[gnu::always_inline]] inline void prefetch_address([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#endif
}

}  // namespace vkpool
