#pragma once

// VMA's declarations, which this folder implements from their documentation.

#include <volk.h>

#include <new>

#include "core/compiler.h"
#include "vulkan/api.h"

#define VMA_CALL_PRE VKPOOL_EXPORT
#include <vk_mem_alloc.h>

namespace vkpool::vma {

/// Writes one line to standard error, unless it has already written that line.
void say_once(std::string_view text) noexcept;

[[noreturn]] void refuse(VkResult result, const std::string& reason);
/// For what VMA can do and vkpool cannot, or what VMA's documentation forbids. It is said once.
[[noreturn]] void refuse_aloud(VkResult result, const std::string& reason);

/// Call this in a `catch`.
VkResult result_of_exception() noexcept;

template <typename Action>
VkResult result_of(Action action) noexcept {
  try {
    action();
    return VK_SUCCESS;
  } catch (...) {
    return result_of_exception();
  }
}

}  // namespace vkpool::vma
