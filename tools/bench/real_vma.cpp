// VMA itself, as the peer of libvkpool_vma.

#define VMA_IMPLEMENTATION
#define VMA_CALL_PRE __attribute__((visibility("default")))
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#include <vk_mem_alloc.h>
