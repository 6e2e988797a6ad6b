/* A pool with a free list for each power of two, which never splits a block.
 *
 *   cc -shared -fPIC -I PREFIX/include size_classes.c -o libsize_classes.so
 *   vkpool compare trace.json -p plugin:path=libsize_classes.so,smallest=64KB
 */
#include <vkpool/plugin.h>

enum { CLASSES = 63, KEPT = 256 };

struct pool {
  const vkpool_host* host;
  uint64_t smallest;
  uint32_t idle[CLASSES][KEPT];
  uint32_t idle_count[CLASSES];
};

static int32_t create(const vkpool_host* host, const char* options, void** self) {
  struct pool* pool = *self = calloc(1, sizeof(struct pool));
  if (!pool) return VKPOOL_FAILED;
  pool->host = host;
  pool->smallest = vkpool_option_value(options, "smallest");
  return VKPOOL_OK;
}

static int32_t allocate(void* self, const vkpool_request* request, vkpool_placement* placement) {
  struct pool* pool = self;
  uint64_t power = 0;
  while (UINT64_C(1) << power < request->size || UINT64_C(1) << power < pool->smallest) ++power;
  placement->offset = 0; /* The start of a block meets any alignment. */
  placement->token = power;
  if (pool->idle_count[power] == 0)
    return pool->host->acquire(pool->host->context, UINT64_C(1) << power, &placement->block);
  placement->block = pool->idle[power][--pool->idle_count[power]];
  return VKPOOL_OK;
}

static void deallocate(void* self, const vkpool_placement* placement) {
  struct pool* pool = self;
  if (pool->idle_count[placement->token] < KEPT) {
    pool->idle[placement->token][pool->idle_count[placement->token]++] = placement->block;
  } else {
    pool->host->release(pool->host->context, placement->block);
  }
}

static void clear(void* self) {
  struct pool* pool = self;
  for (int power = 0; power < CLASSES; ++power) {
    while (pool->idle_count[power] > 0)
      pool->host->release(pool->host->context, pool->idle[power][--pool->idle_count[power]]);
  }
}

const vkpool_policy_v1* vkpool_plugin_v1(void) {
  static const vkpool_option options[] = {
      {"smallest", VKPOOL_OPTION_SIZE, "4KB", "the smallest class", "256..1MB"}, {0}};
  static const vkpool_policy_v1 policy = {sizeof(vkpool_policy_v1),
                                          "size classes 1.0",
                                          VKPOOL_POLICY_INDEPENDENT,
                                          options,
                                          create,
                                          allocate,
                                          deallocate,
                                          clear,
                                          free};
  return &policy;
}
