// Requests for a buffer or an image that the allocator makes, fills and keeps for reuse.

#include "core/image_format.h"
#include "core/vulkan_flags.h"
#include "engine/contents.h"
#include "runtime/allocator.h"
#include "runtime/guarded.h"
#include "trace/limits.h"
#include "vulkan/sparse.h"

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

}  // namespace

Granted Allocator::allocate(const BufferRequest& request, uint64_t more_usage, void* owner) {
  RawEvent event = event_for(request);
  event.usage |= more_usage;
  if (request.shape.size() > TraceLimits{}.rank)
    fail("a shape has at most {} sides", TraceLimits{}.rank);
  if (request.size != 0 || request.shape.empty()) event.size = request.size;
  if (!request.shape.empty()) event.shape = request.shape;
  if (!request.dtype.empty()) event.dtype = parse_dtype(request.dtype);
  return allocate(event, owner);
}

Granted Allocator::allocate(const ImageRequest& request, std::span<const VkFormat> view_formats,
                            void* owner) {
  ImageDesc image = image_for(request);
  for (const VkFormat format : view_formats) image.view_formats.push_back(format_name(format));
  RawEvent event = event_for(request);
  event.image = &image;
  return allocate(event, owner);
}

Granted Allocator::allocate(RawEvent event, void* owner) {
  std::unique_lock lock = lock_usable();
  Live& live = place(event);
  live.granted.owner = owner;
  Granted granted = live.granted;
  const bool fills = event.fill != Fill::none || policy_.zeroes_memory;
  if (!fills && granted.memory != VK_NULL_HANDLE) return granted;

  const ResourceId handle = live.memory.handle;
  const Pattern pattern = pattern_for(specs_.specs[live.memory.spec]);
  try {
    const Resource resource = device_->resource(handle);
    lock.unlock();
    if (!resource.unbound.empty()) bind_view(handle, resource);
    if (fills) fill(granted, resource, pattern, event.fill != Fill::none);
  } catch (...) {
    if (lock.owns_lock()) lock.unlock();
    give_back(granted.id);
    throw;
  }
  return granted;
}

void Allocator::forget_specs() {
  for (uint32_t slot = 0; slot < live_.extent(); ++slot) live_[slot].memory.spec = kNone;
  placer_->forget_specs();
  specs_ = {};
  spec_numbers_ = {};
}

uint32_t Allocator::intern(const RawEvent& event) {
  if (specs_.specs.size() >= std::max<size_t>(kMostSpecs, 2 * live_.extent()))
    with_placer([&] { forget_specs(); });
  RequestSpec spec = specs_.make(event);
  // An application needs the image itself, and no buffer in its place.
  spec.recorded_size = false;
  if (spec.bytes == 0) fail("the request is empty; Vulkan has no resource of 0 bytes");
  if (event.image == nullptr)
    host_.context().require_address_flag(spec.usage, "VulkanContext::buffer_device_address");
  if (const auto shape = shape_of(event)) spec.shape = specs_.shapes.intern(*shape, make_shape);
  spec.stream = streams_.intern(event.stream.number);
  if (const auto known = spec_numbers_.find(spec); known != spec_numbers_.end())
    return known->second;
  specs_.specs.push_back(spec);
  return spec_numbers_[spec] = static_cast<uint32_t>(specs_.specs.size() - 1);
}

uint64_t Allocator::required_size(const RawEvent& event) {
  check_image(event);
  const Outcome<CreatedResource> probe = device_->create({0, event.usage, *event.image});
  raise_any(failure_of(probe));
  device_->destroy(probe->id);
  return probe->requirements.size;
}

Allocator::Live& Allocator::place(RawEvent& event) {
  if (event.image != nullptr && find_format(event.image->format) == nullptr)
    event.size = required_size(event);
  const uint32_t spec = intern(event);
  Live live = begin_request(event.tag);
  // A resource that the device cannot make at all never reaches a pool, so it is not recorded.
  raise_any(placer_->resolver().resolve(spec));
  const ResolvedSpec& resolved = placer_->resolver()[spec];
  live.counted_bytes = std::max(resolved.request.size, resolved.lazy_bytes);
  if (event.image != nullptr) event.size = live.counted_bytes;
  event.id.number = live.number;
  const uint64_t reserved = placer_->ledger().reserved_bytes();

  const auto prepare = [&] {
    return guarded<std::optional<Failure>>([&] {
      describe_resource(live);
      return std::nullopt;
    });
  };
  std::optional<Failure> failure = with_placer([&] {
    return placer_->allocate(live.memory, {spec, static_cast<uint32_t>(live.number), is_steady()},
                             prepare);
  });
  if (failure && live.memory.state == Suballocation::State::empty) {
    failure->message = fmt::format("{}: {}", specs_.describe(specs_.specs[spec]), failure->message);
    throw CallFailed(note_refusal(*failure, specs_.specs[spec].bytes,
                                  placer_->ledger().reserved_bytes() < reserved));
  }
  recorder_.add(event);
  Live& stored = admit(std::move(live));
  if (failure) withdraw(stored);
  raise_any(failure);
  return stored;
}

void Allocator::describe_resource(Live& live) {
  const RequestSpec& spec = specs_.specs[live.memory.spec];
  const Resource& resource = device_->resource(live.memory.handle);
  Granted& granted = live.granted;
  granted.buffer = resource.buffer;
  granted.image = resource.image;
  granted.memory = resource.memory;
  granted.offset = resource.offset;
  granted.size = spec.bytes;
  granted.memory_type = resource.memory_type;
  granted.dedicated = resource.has_memory_to_itself;
  granted.has_address =
      spec.image == kNone && (spec.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
  if (resource.sparse) return;
  granted.block_size = placer_->ledger().find(live.memory.placement.block)->size;
  const uint32_t flags = device_->info().types[resource.memory_type].flags;
  if (((spec.memory | spec.prefer) & flags & memory_flag::kHostVisible) != 0) map_now(live);
}

/// After a failure the view stays unbound, and the next request that gets it tries again.
void Allocator::bind_view(ResourceId id, const Resource& view) {
  SparseBind bind(host_.context());
  {
    const Host::Lease lease(host_);
    bind.submit(view.buffer, view.unbound);
  }
  // The application's own work may hold the queue up for any time.
  bind.wait(UINT64_MAX);
  const std::lock_guard lock(mutex_);
  device_->mark_bound(id);
}

void Allocator::fill(Granted& granted, const Resource& resource, const Pattern& pattern,
                     bool asked) {
  if (granted.mapped != nullptr && granted.buffer != VK_NULL_HANDLE) {
    fill_mapped(granted.mapped, granted.size, pattern);
    synchronise(granted.id, 0, VK_WHOLE_SIZE, /*to_device=*/true);
    return;
  }
  const auto ticket = filler_->submit(resource, pattern);
  if (!ticket && asked)
    fail(
        "this image cannot be filled: it allows no transfers, or has depth and needs a graphics "
        "queue");
  if (!ticket) return;
  if (granted.image != VK_NULL_HANDLE) granted.layout = VK_IMAGE_LAYOUT_GENERAL;
  if (granted.mapped != nullptr) filler_->wait(*ticket);
  const std::lock_guard lock(mutex_);
  Live& live = slot_of(granted.id);
  live.fill = *ticket;
  live.granted.layout = granted.layout;
}

}  // namespace vkpool
