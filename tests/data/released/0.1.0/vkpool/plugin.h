/* The C interface of a policy that vkpool loads with -p plugin:path=FILE. docs/plugins.md is the
 * guide.
 *
 * Structures only ever grow at their end, and the size of each is given. No exception and no
 * ownership crosses this boundary. One thread drives an instance. A pointer lasts for one call,
 * except the host, which lasts until `destroy` has returned.
 */
#ifndef VKPOOL_PLUGIN_H
#define VKPOOL_PLUGIN_H

/* NOLINTBEGIN: this is C. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VKPOOL_OK 0
#define VKPOOL_FAILED 1

/* vkpool_request.flags */
#define VKPOOL_REQUEST_SEPARATE 0x1u      /* Asks for its own block; you may ignore this. */
#define VKPOOL_REQUEST_OPTIMAL_IMAGE 0x2u /* Unset for a buffer or a linear image. */

typedef struct vkpool_request {
  uint32_t struct_size;
  uint32_t flags;
  uint64_t size;      /* From 1 to 2^61. */
  uint64_t alignment; /* A power of two from 64 to 2^32. */
  uint32_t key;       /* A small number, equal for requests of one shape, dtype and size. */
  uint32_t stream;    /* A small number; the default stream is 0. */
  uint32_t memory_type;
} vkpool_request;

/* Plugins assign this whole, which would overwrite a size field, so vkpool_host carries its size.
 */
typedef struct vkpool_placement {
  uint64_t offset;
  uint64_t token; /* Store any value here; it comes back unchanged in `deallocate`. */
  uint32_t block;
} vkpool_placement;

/* An instance's only source of memory. Pass `context` to each function. UINT64_MAX is no limit. */
typedef struct vkpool_host {
  uint32_t struct_size;
  void* context;
  uint64_t max_allocation_count;
  uint64_t max_allocation_size;
  uint64_t granularity;
  uint64_t atom_size;
  uint64_t heap_size;
  uint64_t budget;
  /* Allocates a block that meets any alignment. Ids are small, and are reused after a release. If
   * the call fails, you may release blocks and ask again. */
  int32_t (*acquire)(void* context, uint64_t size, uint32_t* block);
  /* Frees a block, which must hold no live request. */
  void (*release)(void* context, uint32_t block);
  /* Says why `create` or `allocate` is about to fail, if the reason is your own. */
  void (*set_error)(void* context, const char* message);
  /* The size of the host's vkpool_placement. Read it only if `struct_size` covers it. */
  uint32_t placement_size;
} vkpool_host;

/* vkpool_option.type */
#define VKPOOL_OPTION_SIZE 0u  /* The user writes 16MB, and you get 16777216. */
#define VKPOOL_OPTION_COUNT 1u /* A whole number. */
#define VKPOOL_OPTION_FLAG 2u  /* You get 0 or 1. */
#define VKPOOL_OPTION_TEXT 3u

typedef struct vkpool_option {
  const char* name; /* Lower case, with underscores. Null ends the list. */
  uint32_t type;
  const char* default_value;
  const char* help;
  const char* range; /* What `vkpool tune` tries: "1MB..256MB", "a|b", or null. */
} vkpool_option;

/* vkpool_policy_v1.flags */
/* The policy keeps optimal images and other resources off each other's pages of `granularity`
 * bytes. Otherwise they go to different instances. */
#define VKPOOL_POLICY_HANDLES_GRANULARITY 0x1u
/* Instances share no state, so several replays may run at once. */
#define VKPOOL_POLICY_INDEPENDENT 0x2u

typedef struct vkpool_policy_v1 {
  uint32_t struct_size;
  const char* name;
  uint32_t flags;
  /* If this list is null, `create` gets the user's settings as typed. */
  const vkpool_option* options;
  /* Creates an instance, which serves one memory type. `options` is "key=value,key=value", and
   * includes every declared option.
   */
  int32_t (*create)(const vkpool_host* host, const char* options, void** self);
  int32_t (*allocate)(void* self, const vkpool_request* request, vkpool_placement* placement);
  void (*deallocate)(void* self, const vkpool_placement* placement);
  /* Gives cached, unused memory back. This pointer may be null. */
  void (*clear)(void* self);
  /* Requests may still be live. vkpool frees the blocks, and ignores `release` from here on. */
  void (*destroy)(void* self);
} vkpool_policy_v1;

/* The one function that a plugin defines. The table must be static. */
#ifdef _WIN32
__declspec(dllexport)
#elif defined(__GNUC__)
__attribute__((visibility("default")))
#endif
    const vkpool_policy_v1* vkpool_plugin_v1(void);

/* Returns the value of a size, count or flag in `create`'s options, or 0 if it is absent. */
static inline uint64_t vkpool_option_value(const char* options, const char* name) {
  const size_t length = strlen(name);
  const char* found = options;
  for (; (found = strstr(found, name)) != NULL; ++found) {
    if ((found == options || found[-1] == ',') && found[length] == '=')
      return strtoull(found + length + 1, NULL, 10);
  }
  return 0;
}

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
