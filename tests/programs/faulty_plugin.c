/* One device allocation for each request, with the fault that $FAULT names. */
#include <stdio.h>
#include <vkpool/plugin.h>

static int is(const char* fault) { return getenv("FAULT") && strcmp(getenv("FAULT"), fault) == 0; }

struct pool {
  const vkpool_host* host;
  uint64_t live;
  uint32_t shared_block;
  uint64_t served;
};

static int32_t create(const vkpool_host* host, const char* options, void** self) {
  static int ever_created;
  struct pool* pool = NULL;
  uint32_t arena = 0;
  if (is("stillborn")) abort();
  if (is("ageing") && ++ever_created == 40 && puts("too old") >= 0) abort();
  if (host->struct_size < sizeof *host || host->placement_size < sizeof(vkpool_placement)) abort();
  if (is("quitting")) exit(0);
  if (is("chatty")) puts("hello");
  if (is("arena") && host->acquire(host->context, 1 << 20, &arena) != VKPOOL_OK)
    return VKPOOL_FAILED;
  if (*options != '\0') {
    host->set_error(host->context, options);
    return VKPOOL_FAILED;
  }
  *self = pool = calloc(1, sizeof *pool);
  pool->host = host;
  return VKPOOL_OK;
}

static int32_t allocate(void* self, const vkpool_request* request, vkpool_placement* placement) {
  static uint64_t ever_served;
  struct pool* pool = self;
  if (is("crash") && pool->live == 2) abort();
  while (is("hang") && pool->live == 1) {
  }
  if (is("silence") && request->size > 1000) return VKPOOL_FAILED;
  if (is("misaligned")) placement->offset = 64;
  if (is("unsteady")) placement->offset = ++ever_served * request->alignment;
  ++pool->live;
  if (is("neighbours")) { /* Fills the first hole, looking only at what lies before it. */
    placement->offset = pool->served == 1 ? 1280 : 0;
    if (pool->served++ == 0) pool->host->acquire(pool->host->context, 4096, &pool->shared_block);
    placement->block = pool->shared_block;
    return VKPOOL_OK;
  }
  return pool->host->acquire(pool->host->context, request->size + placement->offset,
                             &placement->block);
}

static void deallocate(void* self, const vkpool_placement* placement) {
  struct pool* pool = self;
  --pool->live;
  if (!is("neighbours")) pool->host->release(pool->host->context, placement->block);
}

const vkpool_policy_v1* vkpool_plugin_v1(void) {
  static vkpool_policy_v1 policy = {sizeof policy, "faulty", VKPOOL_POLICY_HANDLES_GRANULARITY,
                                    NULL,          create,   allocate,
                                    deallocate,    NULL,     free};
  if (is("short")) policy.struct_size = 8;
  if (is("incomplete")) policy.allocate = NULL;
  return &policy;
}
