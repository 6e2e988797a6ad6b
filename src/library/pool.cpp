#include "vkpool/pool.h"

#include "core/image_format.h"
#include "core/text.h"
#include "core/vulkan_flags.h"
#include "library/guarded.h"
#include "library/pool_state.h"
#include "policy/registry.h"
#include "trace/limits.h"

namespace vkpool {
namespace {

template <typename Request>
RawEvent event_for(const Request& request) {
  const MemoryRequest& memory = request.memory;
  if ((memory.required.value_or(0) | memory.preferred) > UINT16_MAX)
    fail("the request has bits that are no VkMemoryPropertyFlags");
  return {.alignment = memory.alignment,
          .usage = request.usage,
          .memory = memory.required,
          .prefer = memory.preferred,
          .separate = memory.separate,
          .fill = request.fill,
          .tag = request.tag,
          .stream = {memory.stream}};
}

ImageDesc image_for(const ImageRequest& request) {
  if (request.format == VK_FORMAT_UNDEFINED) fail("the image needs a format");
  if (request.type > VK_IMAGE_TYPE_3D || request.tiling > VK_IMAGE_TILING_LINEAR ||
      (request.flags & ~image_flag::kForViews) != 0)
    fail("a pool makes no sparse, protected, disjoint or external image; create that one yourself");
  return {static_cast<uint32_t>(request.type) + 1,
          {request.extent.width, request.extent.height, request.extent.depth},
          format_name(request.format),
          request.mips,
          request.layers,
          static_cast<uint32_t>(request.samples),
          request.tiling == VK_IMAGE_TILING_LINEAR,
          request.flags};
}

constexpr SparseBinding kWithoutSparseBinding{.fall_back = true};

NamedPolicy online_policy(const std::string& text) {
  NamedPolicy policy = parse_named_policy(text);
  if (!policy.factory.create)
    fail("{} needs a whole trace; a pool takes an online policy", quote(text));
  return policy;
}

PoolState& usable(const std::unique_ptr<PoolState>& state) {
  if (!state) fail("this Pool has been moved from");
  return *state;
}

template <typename Action>
std::optional<Failure> failure_in(Action action) {
  return guarded<std::optional<Failure>>([&] {
    action();
    return std::nullopt;
  });
}

}  // namespace

Pool::Pool(std::unique_ptr<PoolState> state) : state_(std::move(state)) {}
Pool::Pool(Pool&& other) noexcept = default;
Pool& Pool::operator=(Pool&& other) noexcept = default;
Pool::~Pool() = default;

Outcome<Pool> Pool::create(const PoolOptions& options) {
  return guarded<Outcome<Pool>>([&] {
    const NamedPolicy policy = online_policy(options.policy);
    if (needs_sparse_binding(options.policy))
      fail("{} needs sparse binding; make the pool with Pool::create_sparse, or use adaptive",
           quote(options.policy));
    return Pool(std::make_unique<PoolState>(options, kWithoutSparseBinding, policy));
  });
}

Outcome<Pool> Pool::create(const PoolOptions& options, const PolicyFactory& policy) {
  return create_sparse(options, kWithoutSparseBinding, policy);
}

Outcome<Pool> Pool::create_sparse(const PoolOptions& options, const SparseBinding& sparse) {
  return guarded<Outcome<Pool>>([&] {
    return Pool(std::make_unique<PoolState>(options, sparse, online_policy(options.policy)));
  });
}

Outcome<Pool> Pool::create_sparse(const PoolOptions& options, const SparseBinding& sparse,
                                  const PolicyFactory& policy) {
  return guarded<Outcome<Pool>>([&] {
    if (!policy.create) fail("the PolicyFactory has no `create`");
    return Pool(
        std::make_unique<PoolState>(options, sparse, NamedPolicy{"a custom policy", policy}));
  });
}

Outcome<Allocation> Pool::allocate(const BufferRequest& request) { return allocate(request, 0); }

Outcome<Allocation> Pool::allocate(const BufferRequest& request, uint64_t more_usage) {
  return guarded<Outcome<Allocation>>([&] {
    RawEvent event = event_for(request);
    event.usage |= more_usage;
    if (request.shape.size() > TraceLimits{}.rank)
      fail("a shape has at most {} sides", TraceLimits{}.rank);
    if (request.size != 0 || request.shape.empty()) event.size = request.size;
    if (!request.shape.empty()) event.shape = request.shape;
    if (!request.dtype.empty()) event.dtype = parse_dtype(request.dtype);
    return usable(state_).allocate(event);
  });
}

Outcome<Allocation> Pool::allocate_image(const ImageRequest& request) {
  return allocate_image(request, {});
}

Outcome<Allocation> Pool::allocate_image(const ImageRequest& request,
                                         const std::vector<VkFormat>& view_formats) {
  return guarded<Outcome<Allocation>>([&] {
    ImageDesc image = image_for(request);
    for (const VkFormat format : view_formats) image.view_formats.push_back(format_name(format));
    RawEvent event = event_for(request);
    event.image = &image;
    return usable(state_).allocate(event);
  });
}

std::optional<Failure> Pool::give_back(const Allocation& allocation, After after) {
  return failure_in([&] { usable(state_).give_back(allocation, after); });
}

Outcome<uint64_t> Pool::collect() {
  return guarded<Outcome<uint64_t>>([&] { return usable(state_).collect(); });
}

std::optional<Failure> Pool::clear() {
  return failure_in([&] { usable(state_).clear(); });
}

std::optional<Failure> Pool::finish_fills() {
  return failure_in([&] { usable(state_).finish_fills(); });
}

std::optional<Failure> Pool::flush(const Allocation& allocation) {
  return failure_in([&] { usable(state_).synchronise(allocation, /*to_device=*/true); });
}

std::optional<Failure> Pool::invalidate(const Allocation& allocation) {
  return failure_in([&] { usable(state_).synchronise(allocation, /*to_device=*/false); });
}

std::optional<Failure> Pool::use(
    std::initializer_list<std::reference_wrapper<const Allocation>> allocations) {
  return failure_in([&] { usable(state_).use(allocations); });
}

std::optional<Failure> Pool::use(std::span<const Allocation> allocations) {
  return failure_in([&] { usable(state_).use({allocations.begin(), allocations.end()}); });
}

void Pool::mark(std::string_view name) {
  failure_in([&] { usable(state_).mark(name); });
}

Figures Pool::statistics() const { return state_ ? state_->statistics() : Figures{}; }

std::optional<BindFigures> Pool::bind_statistics() const {
  return state_ ? state_->bind_statistics() : std::nullopt;
}

std::optional<Failure> Pool::end_recording() {
  return failure_in([&] { usable(state_).end_recording(); });
}

}  // namespace vkpool
