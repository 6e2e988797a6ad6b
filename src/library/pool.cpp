#include "vkpool/pool.h"

#include "core/text.h"
#include "policy/registry.h"
#include "runtime/allocator.h"
#include "runtime/guarded.h"

namespace vkpool {

class PoolState : public Allocator {
 public:
  using Allocator::Allocator;
};

namespace {

constexpr SparseBinding kWithoutSparseBinding{.fall_back = true};

AllocatorOptions allocator_options(const PoolOptions& options, const SparseBinding& sparse,
                                   std::string_view policy) {
  return {.host = {.acquire = options.acquire, .release = options.release, .sparse = sparse},
          .budget = options.budget.value_or(kUnlimited),
          .check = options.check,
          .record = options.record,
          .source = fmt::format("vkpool::Pool with {}", policy)};
}

PoolState& usable(const std::unique_ptr<PoolState>& state) {
  if (!state) fail("this Pool has been moved from");
  return *state;
}

uint64_t id_in(const PoolState& state, const Allocation& allocation) {
  if (allocation.pool == 0) fail("this Allocation did not come from a pool");
  if (allocation.pool != state.number())
    fail("this Allocation belongs to another pool, perhaps on another device; give it to that one");
  return allocation.id;
}

template <typename Allocations>
void use_all(PoolState& state, const Allocations& allocations) {
  std::vector<uint64_t> ids;
  ids.reserve(allocations.size());
  for (const Allocation& allocation : allocations) ids.push_back(id_in(state, allocation));
  state.use(ids);
}

template <typename Action>
std::optional<Failure> failure_in(const std::unique_ptr<PoolState>& state, Action action) {
  return guarded<std::optional<Failure>>([&] {
    action(usable(state));
    return std::nullopt;
  });
}

template <typename... Request>
Outcome<Allocation> allocate_in(const std::unique_ptr<PoolState>& state,
                                const Request&... request) {
  return guarded<Outcome<Allocation>>([&]() -> Allocation {
    usable(state).host().require_same_device();
    return state->allocate(request...);
  });
}

}  // namespace

Pool::Pool(std::unique_ptr<PoolState> state) : state_(std::move(state)) {}
Pool::Pool(Pool&& other) noexcept = default;
Pool& Pool::operator=(Pool&& other) noexcept = default;
Pool::~Pool() = default;

Outcome<Pool> Pool::create(const PoolOptions& options) {
  return guarded<Outcome<Pool>>([&] {
    AllocatorOptions all = allocator_options(options, kWithoutSparseBinding, options.policy);
    all.choose_policy(options.policy);
    if (needs_sparse_binding(options.policy))
      fail("{} needs sparse binding; make the pool with Pool::create_sparse, or use adaptive",
           quote(options.policy));
    return Pool(std::make_unique<PoolState>(all));
  });
}

Outcome<Pool> Pool::create(const PoolOptions& options, const PolicyFactory& policy) {
  return create_sparse(options, kWithoutSparseBinding, policy);
}

Outcome<Pool> Pool::create_sparse(const PoolOptions& options, const SparseBinding& sparse) {
  return guarded<Outcome<Pool>>([&] {
    AllocatorOptions all = allocator_options(options, sparse, options.policy);
    all.choose_policy(options.policy);
    return Pool(std::make_unique<PoolState>(all));
  });
}

Outcome<Pool> Pool::create_sparse(const PoolOptions& options, const SparseBinding& sparse,
                                  const PolicyFactory& policy) {
  return guarded<Outcome<Pool>>([&] {
    if (!policy.create) fail("the PolicyFactory has no `create`");
    AllocatorOptions all = allocator_options(options, sparse, "a custom policy");
    all.policy = policy;
    return Pool(std::make_unique<PoolState>(all));
  });
}

Outcome<Allocation> Pool::allocate(const BufferRequest& request) { return allocate(request, 0); }

Outcome<Allocation> Pool::allocate(const BufferRequest& request, uint64_t more_usage) {
  return allocate_in(state_, request, more_usage);
}

Outcome<Allocation> Pool::allocate_image(const ImageRequest& request) {
  return allocate_image(request, {});
}

Outcome<Allocation> Pool::allocate_image(const ImageRequest& request,
                                         const std::vector<VkFormat>& view_formats) {
  return allocate_in(state_, request, view_formats);
}

std::optional<Failure> Pool::give_back(const Allocation& allocation, After after) {
  return failure_in(state_,
                    [&](PoolState& state) { state.give_back(id_in(state, allocation), after); });
}

Outcome<uint64_t> Pool::collect() {
  return guarded<Outcome<uint64_t>>([&] { return usable(state_).collect(); });
}

std::optional<Failure> Pool::clear() {
  return failure_in(state_, [](PoolState& state) { state.clear(); });
}

std::optional<Failure> Pool::finish_fills() {
  return failure_in(state_, [](PoolState& state) { state.finish_fills(); });
}

std::optional<Failure> Pool::flush(const Allocation& allocation) {
  return failure_in(state_, [&](PoolState& state) {
    state.synchronise(id_in(state, allocation), 0, VK_WHOLE_SIZE, /*to_device=*/true);
  });
}

std::optional<Failure> Pool::invalidate(const Allocation& allocation) {
  return failure_in(state_, [&](PoolState& state) {
    state.synchronise(id_in(state, allocation), 0, VK_WHOLE_SIZE, /*to_device=*/false);
  });
}

std::optional<Failure> Pool::use(
    std::initializer_list<std::reference_wrapper<const Allocation>> allocations) {
  return failure_in(state_, [&](PoolState& state) { use_all(state, allocations); });
}

std::optional<Failure> Pool::use(std::span<const Allocation> allocations) {
  return failure_in(state_, [&](PoolState& state) { use_all(state, allocations); });
}

void Pool::mark(std::string_view name) {
  failure_in(state_, [&](PoolState& state) { state.mark(name); });
}

Figures Pool::statistics() const { return state_ ? state_->statistics() : Figures{}; }

std::optional<BindFigures> Pool::bind_statistics() const {
  return state_ ? state_->bind_statistics() : std::nullopt;
}

std::optional<Failure> Pool::end_recording() {
  return failure_in(state_, [](PoolState& state) { state.end_recording(); });
}

}  // namespace vkpool
