// VMA itself, as the peer of libvkpool_vma.

#include "core/compiler.h"

#define VMA_IMPLEMENTATION
#define VMA_CALL_PRE VKPOOL_EXPORT
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#include <vk_mem_alloc.h>
