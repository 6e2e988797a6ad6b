/* vkpool's allocator for C, and for any language that can call C. docs/library.md is the manual.
 *
 * Start each structure as {sizeof(name)}, which zeroes the rest: zero is every field's default.
 * That holds for those that vkpool fills in too. Structures only ever grow at their end.
 *
 * Any thread may call any function. None prints or exits, and none keeps a pointer that it was
 * given unless its comment says so.
 */
#ifndef VKPOOL_VKPOOL_H
#define VKPOOL_VKPOOL_H

/* NOLINTBEGIN: this is C. */
#include <stdint.h>
#include <vulkan/vulkan_core.h>

#include "vkpool/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct vkpool_allocator vkpool_allocator;
/* It is never 0. One that has been freed, or is another allocator's, is refused. */
typedef uint64_t vkpool_allocation;

/* ---- Errors ---- */

typedef int32_t vkpool_status;
#define VKPOOL_SUCCESS 0
#define VKPOOL_ERROR_OUT_OF_MEMORY 1
#define VKPOOL_ERROR_TOO_MANY_ALLOCATIONS 2
#define VKPOOL_ERROR_ALLOCATION_TOO_LARGE 3
#define VKPOOL_ERROR_NO_MEMORY_TYPE 4
#define VKPOOL_ERROR_CORRUPT                                          \
  5 /* The policy is at fault. The allocator refuses all from now on. \
     */
#define VKPOOL_ERROR_DEVICE_LOST 6
#define VKPOOL_ERROR_BAD_INPUT 7
#define VKPOOL_ERROR_NO_DEVICE 8

/* These two describe this thread's last error, until its next one. The limit is the one that
 * refused, such as "budget", "heap", "driver" or "host", or it is empty. */
VKPOOL_API const char* vkpool_error_message(void);
VKPOOL_API const char* vkpool_error_limit(void);
VKPOOL_API const char* vkpool_version(void);

/* ---- The allocator ---- */

/* vkpool_create_info.flags. The first three say what you enabled on the device. */
#define VKPOOL_CREATE_DEVICE_ADDRESS 0x1u /* The bufferDeviceAddress feature. */
#define VKPOOL_CREATE_MEMORY_BUDGET 0x2u  /* VK_EXT_memory_budget. */
#define VKPOOL_CREATE_SPARSE_BINDING 0x4u /* The sparseBinding feature. */
#define VKPOOL_CREATE_FALL_BACK 0x8u      /* Run `stitch` even if it cannot have sparse binding. */
#define VKPOOL_CREATE_CHECK 0x10u         /* Check each placement against its neighbours. */

struct vkpool_policy_v1;

typedef struct vkpool_create_info {
  uint32_t struct_size;
  uint32_t flags;
  /* These five are required. The handles must outlive the allocator. */
  PFN_vkGetInstanceProcAddr get_instance_proc_addr;
  VkInstance instance;
  VkPhysicalDevice physical_device;
  VkDevice device;
  uint32_t api_version; /* That of the instance, which is 1.1 or later. */

  /* A queue that can compute. Only fills and sparse binds need it. */
  uint32_t queue_family;
  VkQueue queue;
  /* A queue for sparse binds alone. Without it they go to `queue`. */
  VkQueue sparse_queue;
  uint32_t sparse_queue_family;
  /* If other threads use those queues, these two are called around each use. They are kept. */
  void (*lock_queue)(void* user_data);
  void (*unlock_queue)(void* user_data);
  void* user_data;

  /* Passed to every Vulkan call that takes them. */
  const VkAllocationCallbacks* callbacks;
  /* As it is written after `-p`. The default is "adaptive". */
  const char* policy;
  /* A policy of your own, from <vkpool/plugin.h>, which is kept. `policy` then holds its options.
   */
  const struct vkpool_policy_v1* own_policy;
  /* A cap on all reserved bytes, and one for each heap. 0 is no cap. */
  uint64_t budget;
  uint64_t heap_limits[VK_MAX_MEMORY_HEAPS];
  /* The path of a .json file to record the allocator's trace in. */
  const char* record;
} vkpool_create_info;

VKPOOL_API vkpool_status vkpool_create(const vkpool_create_info* info,
                                       vkpool_allocator** allocator);
/* Frees whatever is still allocated, so the device must have finished with it. Null is ignored. */
VKPOOL_API void vkpool_destroy(vkpool_allocator* allocator);

/* ---- Allocating ---- */

/* vkpool_options.flags. All but the first are only for memory and for your own create infos. */
#define VKPOOL_SEPARATE 0x1u       /* Take a VkDeviceMemory of its own. */
#define VKPOOL_NEVER_ALLOCATE 0x2u /* Fail unless memory that is already held has room. */
#define VKPOOL_WITHIN_BUDGET 0x4u  /* Take no new memory beyond the heap's budget. */
#define VKPOOL_MAY_ALIAS 0x8u      /* You will bind other resources to this memory too. */

/* Each call takes null for the defaults. */
typedef struct vkpool_options {
  uint32_t struct_size;
  uint32_t flags;
  /* If `required` is 0, device-local memory is required, unless `preferred` has that flag or the
   * host-visible one. Memory is mapped if you ask for host-visible memory and get it. */
  VkMemoryPropertyFlags required;
  VkMemoryPropertyFlags preferred;
  /* A power of two. The device's own is used if that is larger. */
  uint64_t alignment;
  /* For policies that keep each stream's memory apart. */
  uint64_t stream;
  /* It is the request's tag in a trace. */
  const char* name;
  /* It comes back in vkpool_allocation_info. */
  void* user_data;
  /* A chain for VkMemoryAllocateInfo, as for export or priority. It implies VKPOOL_SEPARATE. */
  const void* allocate_next;
} vkpool_options;

typedef struct vkpool_allocation_info {
  uint32_t struct_size;
  uint32_t memory_type;
  vkpool_allocation allocation;
  /* It is null for a stitched buffer. That may also be longer than `size`, over memory that others
   * use, so never pass VK_WHOLE_SIZE for it. */
  VkDeviceMemory memory;
  VkDeviceSize offset;
  VkDeviceSize size;
  /* The resource, if vkpool made it. It is destroyed with the allocation, and never by you. */
  VkBuffer buffer;
  VkImage image;
  /* It is 0 unless vkpool made a buffer with that usage. */
  VkDeviceAddress device_address;
  /* The first byte, or null. Do not map the memory yourself. */
  void* mapped;
  /* It is null without a name, and lasts until the allocation is renamed or freed. */
  const char* name;
  void* user_data;
  /* It is VK_IMAGE_LAYOUT_GENERAL after a fill. */
  VkImageLayout layout;
  /* True if nothing else lies in `memory`. */
  VkBool32 dedicated;
} vkpool_allocation_info;

/* Memory alone, for a resource that you make and bind. */
typedef struct vkpool_memory_request {
  uint32_t struct_size;
  /* If its size is 0, vkpool asks the driver about `buffer` or `image`, and follows its advice on
   * dedicated memory. */
  VkMemoryRequirements requirements;
  /* The resource, if it exists. Memory of its own is dedicated to it. */
  VkBuffer buffer;
  VkImage image;
  /* How the resource is made, for the trace. Without this, memory for anything but a buffer takes
   * whole pages of bufferImageGranularity. */
  const VkBufferCreateInfo* buffer_info;
  const VkImageCreateInfo* image_info;
} vkpool_memory_request;

VKPOOL_API vkpool_status vkpool_allocate_memory(vkpool_allocator* allocator,
                                                const vkpool_memory_request* request,
                                                const vkpool_options* options,
                                                vkpool_allocation_info* result);

/* These two make and bind exactly what you describe, with its sharing mode and its chain. */
VKPOOL_API vkpool_status vkpool_create_buffer(vkpool_allocator* allocator,
                                              const VkBufferCreateInfo* info,
                                              const vkpool_options* options,
                                              vkpool_allocation_info* result);
VKPOOL_API vkpool_status vkpool_create_image(vkpool_allocator* allocator,
                                             const VkImageCreateInfo* info,
                                             const vkpool_options* options,
                                             vkpool_allocation_info* result);

typedef uint32_t vkpool_fill;
#define VKPOOL_FILL_NONE 0u
#define VKPOOL_FILL_ZEROS 1u
#define VKPOOL_FILL_ONES 2u

typedef struct vkpool_buffer_request {
  uint32_t struct_size;
  vkpool_fill fill;
  /* In bytes. It may be 0 if there is a shape. */
  uint64_t size;
  const uint64_t* shape;
  uint32_t rank;
  /* Such as "f16" or "i8". The default is f32 with a shape, and u8 without. */
  const char* dtype;
  /* VkBufferUsageFlags2. The default is a storage buffer, and both transfer usages are added. */
  uint64_t usage;
} vkpool_buffer_request;

/* These two hand out pooled resources, as a tensor runtime wants them: they can be filled, a handle
 * is used again for the next request of its kind, and `stitch` can stitch the buffers. Their
 * sharing is exclusive. Of an image's chain, only VkImageFormatListCreateInfo is accepted. A fill
 * runs before whatever you later submit to the allocator's queue. */
VKPOOL_API vkpool_status vkpool_allocate_buffer(vkpool_allocator* allocator,
                                                const vkpool_buffer_request* request,
                                                const vkpool_options* options,
                                                vkpool_allocation_info* result);
VKPOOL_API vkpool_status vkpool_allocate_image(vkpool_allocator* allocator,
                                               const VkImageCreateInfo* info, vkpool_fill fill,
                                               const vkpool_options* options,
                                               vkpool_allocation_info* result);
/* Waits for all fills, so that another queue may use their results. */
VKPOOL_API vkpool_status vkpool_finish_fills(vkpool_allocator* allocator);

/* ---- Using ---- */

VKPOOL_API vkpool_status vkpool_get_allocation(vkpool_allocator* allocator,
                                               vkpool_allocation allocation,
                                               vkpool_allocation_info* result);
VKPOOL_API vkpool_status vkpool_set_name(vkpool_allocator* allocator, vkpool_allocation allocation,
                                         const char* name);
/* Call the first after the host writes, and the second before it reads. They do nothing where the
 * memory is coherent. `size` may be VK_WHOLE_SIZE. */
VKPOOL_API vkpool_status vkpool_flush(vkpool_allocator* allocator, vkpool_allocation allocation,
                                      VkDeviceSize offset, VkDeviceSize size);
VKPOOL_API vkpool_status vkpool_invalidate(vkpool_allocator* allocator,
                                           vkpool_allocation allocation, VkDeviceSize offset,
                                           VkDeviceSize size);

/* ---- Freeing ---- */

/* The device must have finished with it. 0 is ignored. */
VKPOOL_API vkpool_status vkpool_free(vkpool_allocator* allocator, vkpool_allocation allocation);
/* These two free it once work that you have already submitted signals. vkpool never waits, and
 * looks for the signal whenever it allocates, collects or clears. */
VKPOOL_API vkpool_status vkpool_free_after_fence(vkpool_allocator* allocator,
                                                 vkpool_allocation allocation, VkFence fence);
VKPOOL_API vkpool_status vkpool_free_after_value(vkpool_allocator* allocator,
                                                 vkpool_allocation allocation, VkSemaphore timeline,
                                                 uint64_t value);
/* Call this before you reset or destroy a fence or semaphore that you passed. `waiting` may be
 * null, and gets the number of allocations that still wait. */
VKPOOL_API vkpool_status vkpool_collect(vkpool_allocator* allocator, uint64_t* waiting);
/* Gives unused memory back to the device. */
VKPOOL_API vkpool_status vkpool_clear(vkpool_allocator* allocator);

/* ---- Measuring ---- */

/* Each is the figure of that name in a report. The `final_` ones hold the current values. */
typedef struct vkpool_statistics {
  uint32_t struct_size;
  /* False if the allocator runs without sparse binding. */
  VkBool32 has_sparse_binding;
  uint64_t requests;
  uint64_t allocations;
  uint64_t steady_requests;
  uint64_t steady_allocations;
  uint64_t available;
  uint64_t requested_bytes;
  uint64_t allocated_bytes;
  uint64_t peak_live_bytes;
  uint64_t final_live_bytes;
  uint64_t final_live_requests;
  uint64_t peak_reserved_bytes;
  uint64_t final_reserved_bytes;
  uint64_t peak_device_allocations;
  /* What the footprint held besides live bytes, at its peak. */
  uint64_t padding_bytes;
  uint64_t stranded_bytes;
  uint64_t idle_bytes;
  uint64_t binds;
  uint64_t steady_binds;
} vkpool_statistics;

typedef struct vkpool_heap_statistics {
  uint32_t struct_size;
  /* The VkDeviceMemory objects that are held. */
  uint64_t blocks;
  uint64_t reserved_bytes;
  uint64_t peak_reserved_bytes;
  /* The live allocations, and the bytes that the driver requires for them. */
  uint64_t allocations;
  uint64_t allocation_bytes;
  /* What the whole process uses, and may use. Without VKPOOL_CREATE_MEMORY_BUDGET they are
   * estimated, as the reserved bytes and as 80% of the heap. */
  uint64_t usage;
  uint64_t budget;
} vkpool_heap_statistics;

VKPOOL_API vkpool_status vkpool_get_statistics(vkpool_allocator* allocator,
                                               vkpool_statistics* statistics);
VKPOOL_API vkpool_status vkpool_get_heap_statistics(vkpool_allocator* allocator, uint32_t heap,
                                                    vkpool_heap_statistics* statistics);
/* Starts a phase, such as a frame or a step, and asks the driver for its budgets. */
VKPOOL_API vkpool_status vkpool_mark(vkpool_allocator* allocator, const char* name);
/* Records that one pass or dispatch reads or writes these, for `vkpool what-if`. */
VKPOOL_API vkpool_status vkpool_use(vkpool_allocator* allocator,
                                    const vkpool_allocation* allocations, uint32_t count);
/* Closes the trace, as vkpool_destroy does, and fails if any of it could not be written. */
VKPOOL_API vkpool_status vkpool_end_recording(vkpool_allocator* allocator);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
