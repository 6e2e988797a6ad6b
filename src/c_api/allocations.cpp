// The C functions that make, use and free allocations.

#include <bit>

#include "c_api/edge.h"
#include "core/vulkan_flags.h"
#include "runtime/own_resource.h"
#include "vulkan/structures.h"

namespace vkpool {
namespace {

const vkpool_options& options_or_defaults(const vkpool_options* options) {
  static constexpr vkpool_options kDefaults{sizeof(vkpool_options)};
  if (options == nullptr) return kDefaults;
  if (checked(options, "options").alignment != 0 && !std::has_single_bit(options->alignment))
    fail("alignment {} is not a power of two", options->alignment);
  return *options;
}

uint32_t required_by(const vkpool_options& options) {
  using namespace memory_flag;
  const bool says_where =
      options.required != 0 || (options.preferred & (kDeviceLocal | kHostVisible)) != 0;
  return says_where ? options.required : kDeviceLocal;
}

/// Returns the types that a replay would consider.
uint32_t usable_types(const Allocator& allocator, uint32_t wanted) {
  const uint32_t unusable =
      (wanted & kAmdMemoryFlags) != 0 ? 0 : allocator.context().adapter().unusable_types;
  return ordinary_types(allocator.device().types, wanted) & ~unusable;
}

/// `order` already says what the memory is for.
Granted allocate_with(Allocator& allocator, MemoryOrder order, const vkpool_options& options) {
  require_known_flags(options.flags, 2 * VKPOOL_MAY_ALIAS - 1);
  const uint32_t wanted = options.required | options.preferred;
  if (order.occupant.kind == Occupant::Kind::buffer)
    allocator.context().require_address_flag(order.occupant.usage, "VKPOOL_CREATE_DEVICE_ADDRESS");
  order.needs.alignment = std::max(order.needs.alignment, std::max<uint64_t>(options.alignment, 1));
  order.needs.type_bits &= usable_types(allocator, wanted);
  order.wishes = {required_by(options), options.preferred};
  if ((options.flags & VKPOOL_MAY_ALIAS) != 0) order.allow_aliasing();
  order.terms.next = options.allocate_next;
  order.terms.never_allocate = (options.flags & VKPOOL_NEVER_ALLOCATE) != 0;
  order.terms.within_budget = (options.flags & VKPOOL_WITHIN_BUDGET) != 0;
  order.separate = (options.flags & VKPOOL_SEPARATE) != 0;
  order.map = (wanted & memory_flag::kHostVisible) != 0;
  order.name = text_or_empty(options.name);
  order.stream = options.stream;
  order.owner = options.user_data;
  return allocator.allocate(order);
}

Granted allocate_memory(Allocator& allocator, const vkpool_memory_request& request,
                        const vkpool_options& options) {
  const bool is_buffer = request.buffer != VK_NULL_HANDLE || request.buffer_info != nullptr;
  if (is_buffer && (request.image != VK_NULL_HANDLE || request.image_info != nullptr))
    fail("the request names both a buffer and an image; to share memory, use VKPOOL_MAY_ALIAS");
  const VkMemoryRequirements& given = request.requirements;
  MemoryOrder order{.needs = {given.size, given.alignment, given.memoryTypeBits},
                    .terms = {request.buffer, request.image}};
  if (request.buffer != VK_NULL_HANDLE || request.image != VK_NULL_HANDLE) {
    const Requirements own = requirements_of(allocator.context(), request.buffer, request.image);
    if (given.size == 0) order.needs = own;
    // Vulkan dedicates only memory of exactly the resource's size.
    order.terms.dedicates = order.needs.size == own.size;
    order.needs.dedicated = own.dedicated;
  }
  if (is_buffer) order.occupant.kind = Occupant::Kind::buffer;
  if (request.buffer_info != nullptr) order.occupant = Occupant::of(*request.buffer_info);
  if (request.image_info != nullptr)
    order.occupant = Occupant::of(*request.image_info, allocator.records());
  return allocate_with(allocator, std::move(order), options);
}

template <typename Info>
Granted create_and_bind(Allocator& allocator, const Info& info, const vkpool_options& options) {
  // Buffers and images have the same flag for sparse binding.
  if ((info.flags & (VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_DISJOINT_BIT)) != 0)
    fail(
        "a sparse or disjoint resource is bound in parts; make it yourself, and use "
        "vkpool_allocate_memory");
  OwnResource resource(allocator.context(), info);
  MemoryOrder order = resource.order_for(info, allocator.records());
  order.owns_resource = true;
  const Granted granted = allocate_with(allocator, std::move(order), options);
  resource.release();
  const VkResult bound = allocator.bind(resource.buffer(), resource.image(), granted.memory,
                                        granted.memory_type, granted.offset);
  if (bound != VK_SUCCESS) allocator.give_back(granted.id);
  require_success(bound, "the bind");
  return granted;
}

Fill fill_of(vkpool_fill fill) {
  if (fill > VKPOOL_FILL_ONES) fail("{} is no VKPOOL_FILL_ value", fill);
  return static_cast<Fill>(fill);
}

MemoryRequest pooled_memory(const vkpool_options& options) {
  require_known_flags(options.flags, VKPOOL_SEPARATE);
  if (options.allocate_next != nullptr)
    fail(
        "a pooled resource takes no `allocate_next`; use vkpool_create_buffer or "
        "vkpool_create_image");
  return {required_by(options), options.preferred, std::max<uint64_t>(options.alignment, 1),
          options.flags != 0, options.stream};
}

Granted allocate_pooled(Allocator& allocator, const vkpool_buffer_request& request,
                        const vkpool_options& options) {
  BufferRequest wanted{.size = request.size,
                       .dtype = text_or_empty(request.dtype),
                       .usage = 0,
                       .fill = fill_of(request.fill),
                       .tag = text_or_empty(options.name),
                       .memory = pooled_memory(options)};
  if (request.rank > 0)
    wanted.shape.assign(&required(request.shape, "shape"), request.shape + request.rank);
  return allocator.allocate(wanted, request.usage, options.user_data);
}

Granted allocate_pooled(Allocator& allocator, const VkImageCreateInfo& info, vkpool_fill fill,
                        const vkpool_options& options) {
  const auto* list = find_in_chain<VkImageFormatListCreateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO);
  if (info.pNext != list || (list != nullptr && list->pNext != nullptr) ||
      info.sharingMode != VK_SHARING_MODE_EXCLUSIVE ||
      info.initialLayout != VK_IMAGE_LAYOUT_UNDEFINED)
    fail(
        "a pooled image takes no chain, concurrent sharing or initial layout; use "
        "vkpool_create_image");
  const ImageRequest wanted{info.imageType,
                            info.format,
                            info.extent,
                            info.mipLevels,
                            info.arrayLayers,
                            info.samples,
                            info.tiling,
                            info.flags,
                            info.usage,
                            fill_of(fill),
                            text_or_empty(options.name),
                            pooled_memory(options)};
  std::span<const VkFormat> view_formats;
  if (list != nullptr) view_formats = {list->pViewFormats, list->viewFormatCount};
  return allocator.allocate(wanted, view_formats, options.user_data);
}

VkDeviceAddress address_of(const Context& context, VkBuffer buffer) {
  const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                       buffer};
  const auto ask = context.adapter().api_version >= VK_API_VERSION_1_2
                       ? context.vk().vkGetBufferDeviceAddress
                       : context.vk().vkGetBufferDeviceAddressKHR;
  return ask != nullptr ? ask(context.device(), &info) : 0;
}

/// Runs `action`, and describes what it gives. After a failure the result is zeroed.
template <typename Action>
vkpool_status describe_into(vkpool_allocator* allocator, vkpool_allocation_info* result,
                            Action action) {
  return status_of(allocator, [&](Allocator& self) {
    check_size(result, "result");
    write_sized({}, result);
    const Granted got = action(self);
    write_sized({0, got.memory_type, got.id, got.memory, got.offset, got.size, got.buffer,
                 got.image, got.has_address ? address_of(self.context(), got.buffer) : 0,
                 got.mapped, got.name, got.owner, got.layout, got.dedicated ? VK_TRUE : VK_FALSE},
                result);
  });
}

}  // namespace
}  // namespace vkpool

using namespace vkpool;

vkpool_status vkpool_allocate_memory(vkpool_allocator* allocator,
                                     const vkpool_memory_request* request,
                                     const vkpool_options* options,
                                     vkpool_allocation_info* result) {
  return describe_into(allocator, result, [&](Allocator& self) {
    return allocate_memory(self, checked(request, "request"), options_or_defaults(options));
  });
}

vkpool_status vkpool_create_buffer(vkpool_allocator* allocator, const VkBufferCreateInfo* info,
                                   const vkpool_options* options, vkpool_allocation_info* result) {
  return describe_into(allocator, result, [&](Allocator& self) {
    return create_and_bind(self, required(info, "info"), options_or_defaults(options));
  });
}

vkpool_status vkpool_create_image(vkpool_allocator* allocator, const VkImageCreateInfo* info,
                                  const vkpool_options* options, vkpool_allocation_info* result) {
  return describe_into(allocator, result, [&](Allocator& self) {
    return create_and_bind(self, required(info, "info"), options_or_defaults(options));
  });
}

vkpool_status vkpool_allocate_buffer(vkpool_allocator* allocator,
                                     const vkpool_buffer_request* request,
                                     const vkpool_options* options,
                                     vkpool_allocation_info* result) {
  return describe_into(allocator, result, [&](Allocator& self) {
    return allocate_pooled(self, checked(request, "request"), options_or_defaults(options));
  });
}

vkpool_status vkpool_allocate_image(vkpool_allocator* allocator, const VkImageCreateInfo* info,
                                    vkpool_fill fill, const vkpool_options* options,
                                    vkpool_allocation_info* result) {
  return describe_into(allocator, result, [&](Allocator& self) {
    return allocate_pooled(self, required(info, "info"), fill, options_or_defaults(options));
  });
}

vkpool_status vkpool_get_allocation(vkpool_allocator* allocator, vkpool_allocation allocation,
                                    vkpool_allocation_info* result) {
  return describe_into(allocator, result,
                       [&](Allocator& self) { return self.describe(allocation); });
}

vkpool_status vkpool_set_name(vkpool_allocator* allocator, vkpool_allocation allocation,
                              const char* name) {
  return status_of(allocator,
                   [&](Allocator& self) { self.rename(allocation, text_or_empty(name)); });
}

vkpool_status vkpool_flush(vkpool_allocator* allocator, vkpool_allocation allocation,
                           VkDeviceSize offset, VkDeviceSize size) {
  return status_of(allocator, [&](Allocator& self) {
    self.synchronise(allocation, offset, size, /*to_device=*/true);
  });
}

vkpool_status vkpool_invalidate(vkpool_allocator* allocator, vkpool_allocation allocation,
                                VkDeviceSize offset, VkDeviceSize size) {
  return status_of(allocator, [&](Allocator& self) {
    self.synchronise(allocation, offset, size, /*to_device=*/false);
  });
}

vkpool_status vkpool_free(vkpool_allocator* allocator, vkpool_allocation allocation) {
  return vkpool_free_after_fence(allocator, allocation, VK_NULL_HANDLE);
}

vkpool_status vkpool_free_after_fence(vkpool_allocator* allocator, vkpool_allocation allocation,
                                      VkFence fence) {
  if (allocation == 0) return VKPOOL_SUCCESS;
  return status_of(allocator, [&](Allocator& self) { self.give_back(allocation, {fence}); });
}

vkpool_status vkpool_free_after_value(vkpool_allocator* allocator, vkpool_allocation allocation,
                                      VkSemaphore timeline, uint64_t value) {
  if (allocation == 0) return VKPOOL_SUCCESS;
  return status_of(allocator, [&](Allocator& self) {
    self.give_back(allocation, {.timeline = timeline, .value = value});
  });
}

vkpool_status vkpool_use(vkpool_allocator* allocator, const vkpool_allocation* allocations,
                         uint32_t count) {
  return status_of(allocator, [&](Allocator& self) {
    if (count > 0) self.use({&required(allocations, "allocations"), count});
  });
}
