// VMA's functions that make, describe and free allocations and their resources.

#include "core/vulkan_flags.h"
#include "runtime/own_resource.h"
#include "vma/memory_usage.h"

namespace vkpool::vma {
namespace {

struct FreeAllocation {
  void operator()(VmaAllocation allocation) const { free_allocation(*allocator, allocation); }
  VmaAllocator allocator;
};
using HeldAllocation = std::unique_ptr<VmaAllocation_T, FreeAllocation>;

bool has_flag(const VmaAllocationCreateInfo& info, VmaAllocationCreateFlags flag) {
  return (info.flags & flag) != 0;
}

/// `order` already says what the memory is for. `knows_usage` is true if it came from a create
/// info.
HeldAllocation allocate(VmaAllocator_T& allocator, MemoryOrder&& order,
                        const VmaAllocationCreateInfo& info, bool knows_usage) {
  if (order.needs.size == 0) refuse(VK_ERROR_INITIALIZATION_FAILED, "the size is 0");
  order.needs.alignment = std::max<uint64_t>(order.needs.alignment, 1);
  order.separate = has_flag(info, VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT);
  order.terms.never_allocate = has_flag(info, VMA_ALLOCATION_CREATE_NEVER_ALLOCATE_BIT);
  order.terms.within_budget = has_flag(info, VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT);
  order.terms.priority = info.priority;
  order.terms.dedicates = allocator.can_dedicate;
  if (has_flag(info, VMA_ALLOCATION_CREATE_CAN_ALIAS_BIT)) order.allow_aliasing();
  if (order.terms.never_allocate && (order.separate || order.needs.dedicated))
    refuse_aloud(VK_ERROR_FEATURE_NOT_PRESENT,
                 "dedicated memory cannot be had with VMA_ALLOCATION_CREATE_NEVER_ALLOCATE_BIT");
  if (info.pool == nullptr) {
    order.needs.type_bits = allowed_types(allocator, info, order.needs.type_bits);
    order.wishes = wishes_for(allocator, info,
                              knows_usage ? std::optional(order.occupant.usage) : std::nullopt);
  }

  HeldAllocation allocation(new VmaAllocation_T, {&allocator});
  allocation->pool = info.pool;
  if (!has_flag(info, VMA_ALLOCATION_CREATE_USER_DATA_COPY_STRING_BIT)) {
    allocation->user_data = info.pUserData;
  } else if (info.pUserData != nullptr) {
    allocation->name = static_cast<const char*>(info.pUserData);
  }
  place_allocation(allocator, *allocation, order,
                   has_flag(info, VMA_ALLOCATION_CREATE_UPPER_ADDRESS_BIT));
  if (has_flag(info, VMA_ALLOCATION_CREATE_MAPPED_BIT) &&
      (flags_of(allocator, allocation->place.type) & memory_flag::kHostVisible) != 0)
    map_allocation(allocator, *allocation);
  return allocation;
}

VkResult bind_at(VmaAllocator allocator, const Place& place, uint64_t offset, VkBuffer buffer,
                 VkImage image, const void* next = nullptr) {
  return allocator->core->bind(buffer, image, place.range.memory, place.type,
                               place.range.offset + offset, next);
}

void hand_out(HeldAllocation held, VmaAllocation* allocation, VmaAllocationInfo* info) {
  if (info != nullptr) vmaGetAllocationInfo(held.get_deleter().allocator, held.get(), info);
  *allocation = held.release();
}

VkResult allocate_for(VmaAllocator allocator, VkBuffer buffer, VkImage image,
                      const VmaAllocationCreateInfo& info, VmaAllocation* allocation,
                      VmaAllocationInfo* described) {
  *allocation = nullptr;
  return result_of([&] {
    MemoryOrder order{.needs = requirements_of(allocator->core->context(), buffer, image),
                      .occupant = {image != VK_NULL_HANDLE ? Occupant::Kind::unknown_image
                                                           : Occupant::Kind::buffer},
                      .terms = {buffer, image}};
    hand_out(allocate(*allocator, std::move(order), info, /*knows_usage=*/false), allocation,
             described);
  });
}

void require_address_flag(const VmaAllocator_T& allocator, const Occupant& occupant) {
  if (occupant.kind == Occupant::Kind::buffer)
    allocator.core->context().require_address_flag(
        occupant.usage, "VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT");
}

template <typename Info, typename Handle>
VkResult create_resource(VmaAllocator allocator, const Info& resource_info,
                         const VmaAllocationCreateInfo& info, uint64_t alignment, Handle* handle,
                         VmaAllocation* allocation, VmaAllocationInfo* described) {
  *handle = VK_NULL_HANDLE;
  *allocation = nullptr;
  return result_of([&] {
    OwnResource resource(allocator->core->context(), resource_info);
    MemoryOrder order = resource.order_for(resource_info, allocator->core->records());
    require_address_flag(*allocator, order.occupant);
    order.needs.alignment = std::max(order.needs.alignment, alignment);
    HeldAllocation held = allocate(*allocator, std::move(order), info, /*knows_usage=*/true);
    if (!has_flag(info, VMA_ALLOCATION_CREATE_DONT_BIND_BIT))
      require_success(bind_at(allocator, held->place, 0, resource.buffer(), resource.image()),
                      "the bind");
    resource.release();
    *handle = resource.handle(resource_info);
    hand_out(std::move(held), allocation, described);
  });
}

template <typename Info, typename Handle>
VkResult create_alias(VmaAllocator allocator, const Place& place, uint64_t offset, const Info& info,
                      Handle* handle) {
  *handle = VK_NULL_HANDLE;
  return result_of([&] {
    OwnResource resource(allocator->core->context(), info);
    const MemoryOrder order = resource.order_for(info, /*with_description=*/false);
    require_address_flag(*allocator, order.occupant);
    if (offset > place.range.size || order.needs.size > place.range.size - offset)
      fail("an aliasing resource is larger than the allocation that it is to lie in");
    require_success(bind_at(allocator, place, offset, resource.buffer(), resource.image()),
                    "the bind");
    resource.release();
    *handle = resource.handle(info);
  });
}

}  // namespace

void place_allocation(VmaAllocator_T& allocator, VmaAllocation_T& allocation, MemoryOrder& order,
                      bool from_the_top) {
  allocation.occupant = order.occupant;
  allocation.alignment = order.needs.alignment;
  order.owner = static_cast<Owner*>(&allocation);
  if (allocator.core->records()) order.name = allocation.name;
  const bool is_linear = allocation.pool != nullptr &&
                         (allocation.pool->info.flags & VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT) != 0;
  if (from_the_top && (!is_linear || allocation.pool->info.maxBlockCount != 1))
    refuse_aloud(VK_ERROR_FEATURE_NOT_PRESENT,
                 "VMA_ALLOCATION_CREATE_UPPER_ADDRESS_BIT needs a linear pool of one block");
  if (allocation.pool != nullptr) return place_in_pool(allocator, allocation, order, from_the_top);
  allocation.place = place_of(allocator.core->allocate(order));
}

void free_allocation(VmaAllocator_T& allocator, VmaAllocation allocation) noexcept {
  if (allocation == nullptr) return;
  if (allocation->place.id != 0 && allocation->pool != nullptr) {
    leave_pool(allocator, *allocation);
  } else if (allocation->place.id != 0) {
    result_of([&] { allocator.core->give_back(allocation->place.id); });
  }
  delete allocation;
}

}  // namespace vkpool::vma

using namespace vkpool::vma;

VkResult vmaAllocateMemory(VmaAllocator allocator, const VkMemoryRequirements* needs,
                           const VmaAllocationCreateInfo* info, VmaAllocation* allocation,
                           VmaAllocationInfo* described) {
  *allocation = nullptr;
  return result_of([&] {
    hand_out(allocate(*allocator, {{needs->size, needs->alignment, needs->memoryTypeBits}}, *info,
                      /*knows_usage=*/false),
             allocation, described);
  });
}

VkResult vmaAllocateMemoryPages(VmaAllocator allocator, const VkMemoryRequirements* needs,
                                const VmaAllocationCreateInfo* info, size_t count,
                                VmaAllocation* allocations, VmaAllocationInfo* described) {
  std::fill_n(allocations, count, nullptr);
  for (size_t page = 0; page < count; ++page) {
    const VkResult result = vmaAllocateMemory(allocator, needs, info, allocations + page,
                                              described != nullptr ? described + page : nullptr);
    if (result == VK_SUCCESS) continue;
    vmaFreeMemoryPages(allocator, page, allocations);
    std::fill_n(allocations, count, nullptr);
    return result;
  }
  return VK_SUCCESS;
}

VkResult vmaAllocateMemoryForBuffer(VmaAllocator allocator, VkBuffer buffer,
                                    const VmaAllocationCreateInfo* info, VmaAllocation* allocation,
                                    VmaAllocationInfo* described) {
  return allocate_for(allocator, buffer, VK_NULL_HANDLE, *info, allocation, described);
}

VkResult vmaAllocateMemoryForImage(VmaAllocator allocator, VkImage image,
                                   const VmaAllocationCreateInfo* info, VmaAllocation* allocation,
                                   VmaAllocationInfo* described) {
  return allocate_for(allocator, VK_NULL_HANDLE, image, *info, allocation, described);
}

void vmaFreeMemory(VmaAllocator allocator, VmaAllocation allocation) {
  free_allocation(*allocator, allocation);
}

void vmaFreeMemoryPages(VmaAllocator allocator, size_t count, const VmaAllocation* allocations) {
  while (count-- > 0) free_allocation(*allocator, allocations[count]);
}

void vmaGetAllocationInfo(VmaAllocator /*allocator*/, VmaAllocation allocation,
                          VmaAllocationInfo* info) {
  const Place& place = allocation->place;
  *info = {place.type,
           place.range.memory,
           place.range.offset,
           place.range.size,
           allocation->map_count > 0 ? allocation->start.load() : nullptr,
           allocation->user_data,
           allocation->name.empty() ? nullptr : allocation->name.c_str()};
}

void vmaGetAllocationInfo2(VmaAllocator allocator, VmaAllocation allocation,
                           VmaAllocationInfo2* info) {
  vmaGetAllocationInfo(allocator, allocation, &info->allocationInfo);
  info->blockSize = allocation->place.range.block_size;
  info->dedicatedMemory = allocation->place.dedicated ? VK_TRUE : VK_FALSE;
}

void vmaSetAllocationUserData(VmaAllocator /*allocator*/, VmaAllocation allocation,
                              void* user_data) {
  allocation->user_data = user_data;
}

void vmaSetAllocationName(VmaAllocator allocator, VmaAllocation allocation, const char* name) {
  result_of([&] {
    allocation->name = name != nullptr ? name : "";
    if (allocator->core->records() && allocation->place.block == nullptr)
      allocator->core->rename(allocation->place.id, allocation->name);
  });
}

void vmaGetAllocationMemoryProperties(VmaAllocator allocator, VmaAllocation allocation,
                                      VkMemoryPropertyFlags* flags) {
  *flags = flags_of(*allocator, allocation->place.type);
}

VkResult vmaBindBufferMemory(VmaAllocator allocator, VmaAllocation allocation, VkBuffer buffer) {
  return vmaBindBufferMemory2(allocator, allocation, 0, buffer, nullptr);
}

VkResult vmaBindBufferMemory2(VmaAllocator allocator, VmaAllocation allocation, VkDeviceSize offset,
                              VkBuffer buffer, const void* next) {
  return bind_at(allocator, allocation->place, offset, buffer, VK_NULL_HANDLE, next);
}

VkResult vmaBindImageMemory(VmaAllocator allocator, VmaAllocation allocation, VkImage image) {
  return vmaBindImageMemory2(allocator, allocation, 0, image, nullptr);
}

VkResult vmaBindImageMemory2(VmaAllocator allocator, VmaAllocation allocation, VkDeviceSize offset,
                             VkImage image, const void* next) {
  return bind_at(allocator, allocation->place, offset, VK_NULL_HANDLE, image, next);
}

VkResult vmaCreateBuffer(VmaAllocator allocator, const VkBufferCreateInfo* buffer_info,
                         const VmaAllocationCreateInfo* info, VkBuffer* buffer,
                         VmaAllocation* allocation, VmaAllocationInfo* described) {
  return vkpool::vma::create_resource(allocator, *buffer_info, *info, 1, buffer, allocation,
                                      described);
}

VkResult vmaCreateBufferWithAlignment(VmaAllocator allocator, const VkBufferCreateInfo* buffer_info,
                                      const VmaAllocationCreateInfo* info, VkDeviceSize alignment,
                                      VkBuffer* buffer, VmaAllocation* allocation,
                                      VmaAllocationInfo* described) {
  return vkpool::vma::create_resource(allocator, *buffer_info, *info, alignment, buffer, allocation,
                                      described);
}

VkResult vmaCreateImage(VmaAllocator allocator, const VkImageCreateInfo* image_info,
                        const VmaAllocationCreateInfo* info, VkImage* image,
                        VmaAllocation* allocation, VmaAllocationInfo* described) {
  return vkpool::vma::create_resource(allocator, *image_info, *info, 1, image, allocation,
                                      described);
}

VkResult vmaCreateAliasingBuffer(VmaAllocator allocator, VmaAllocation allocation,
                                 const VkBufferCreateInfo* info, VkBuffer* buffer) {
  return create_alias(allocator, allocation->place, 0, *info, buffer);
}

VkResult vmaCreateAliasingBuffer2(VmaAllocator allocator, VmaAllocation allocation,
                                  VkDeviceSize offset, const VkBufferCreateInfo* info,
                                  VkBuffer* buffer) {
  return create_alias(allocator, allocation->place, offset, *info, buffer);
}

VkResult vmaCreateAliasingImage(VmaAllocator allocator, VmaAllocation allocation,
                                const VkImageCreateInfo* info, VkImage* image) {
  return create_alias(allocator, allocation->place, 0, *info, image);
}

VkResult vmaCreateAliasingImage2(VmaAllocator allocator, VmaAllocation allocation,
                                 VkDeviceSize offset, const VkImageCreateInfo* info,
                                 VkImage* image) {
  return create_alias(allocator, allocation->place, offset, *info, image);
}

void vmaDestroyBuffer(VmaAllocator allocator, VkBuffer buffer, VmaAllocation allocation) {
  if (buffer != VK_NULL_HANDLE) allocator->core->context().destroy_own(buffer, VK_NULL_HANDLE);
  if (allocation != nullptr) free_allocation(*allocator, allocation);
}

void vmaDestroyImage(VmaAllocator allocator, VkImage image, VmaAllocation allocation) {
  if (image != VK_NULL_HANDLE) allocator->core->context().destroy_own(VK_NULL_HANDLE, image);
  if (allocation != nullptr) free_allocation(*allocator, allocation);
}
