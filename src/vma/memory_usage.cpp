// The choice of a memory type. A test holds it to VMA's own on several devices' heaps.

#include "vma/memory_usage.h"

#include "core/vulkan_flags.h"
#include "runtime/own_resource.h"

namespace vkpool::vma {
namespace {

using namespace memory_flag;

TypeWishes automatic_wishes(const VmaAllocationCreateInfo& info, uint64_t usage, bool integrated) {
  const bool writes = (info.flags & VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT) != 0;
  const bool reads = (info.flags & VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT) != 0;
  const bool device_uses_it = (usage & ~uint64_t{kTransferUsage}) != 0;
  const bool prefers_host = info.usage == VMA_MEMORY_USAGE_AUTO_PREFER_HOST;
  // The program can do without a mapping, and the device would be slow to reach the host's memory.
  const bool may_be_unmappable =
      (info.flags & VMA_ALLOCATION_CREATE_HOST_ACCESS_ALLOW_TRANSFER_INSTEAD_BIT) != 0 &&
      device_uses_it && !integrated && !prefers_host;
  if (reads) {
    return may_be_unmappable ? TypeWishes{.preferred = kHostCached | kDeviceLocal}
                             : TypeWishes{kHostVisible, kHostCached};
  }
  if (writes && may_be_unmappable) return {0, kDeviceLocal | kHostVisible, kHostCached};
  TypeWishes wishes = writes ? TypeWishes{kHostVisible, 0, kHostCached} : TypeWishes{};
  const bool is_staging = writes && !device_uses_it;
  const bool on_device =
      is_staging ? info.usage == VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE : !prefers_host;
  (on_device ? wishes.preferred : wishes.unwanted) |= kDeviceLocal;
  return wishes;
}

TypeWishes wishes_of_usage(const VmaAllocationCreateInfo& info, std::optional<uint64_t> usage,
                           bool integrated) {
  // With shared memory, being device-local must not outweigh a wish to be mappable.
  const uint32_t local = integrated && (info.preferredFlags & kHostVisible) != 0 ? 0 : kDeviceLocal;
  switch (info.usage) {
    case VMA_MEMORY_USAGE_UNKNOWN: return {};
    case VMA_MEMORY_USAGE_GPU_ONLY: return {0, local};
    case VMA_MEMORY_USAGE_CPU_ONLY: return {kHostVisible | kHostCoherent};
    case VMA_MEMORY_USAGE_CPU_TO_GPU: return {kHostVisible, local};
    case VMA_MEMORY_USAGE_GPU_TO_CPU: return {kHostVisible, kHostCached};
    case VMA_MEMORY_USAGE_CPU_COPY: return {.unwanted = kDeviceLocal};
    case VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED: return {kLazilyAllocated};
    default:
      if (!usage)
        refuse_aloud(VK_ERROR_FEATURE_NOT_PRESENT,
                     "VMA_MEMORY_USAGE_AUTO needs the create info of a buffer or an image");
      return automatic_wishes(info, *usage, integrated);
  }
}

void find_type(const VmaAllocator_T& allocator, uint32_t type_bits,
               const VmaAllocationCreateInfo& info, std::optional<uint64_t> usage, uint32_t& type) {
  const std::optional<uint32_t> best =
      best_memory_type(allocator.core->device().types, allowed_types(allocator, info, type_bits),
                       wishes_for(allocator, info, usage));
  type = best.value_or(UINT32_MAX);
  if (!best) refuse(VK_ERROR_FEATURE_NOT_PRESENT, "no such type");
}

template <typename Info>
VkResult find_type_for(VmaAllocator allocator, const Info& resource_info,
                       const VmaAllocationCreateInfo& info, uint32_t& type) {
  return result_of([&] {
    const OwnResource resource(allocator->core->context(), resource_info);
    const MemoryOrder order = resource.order_for(resource_info, /*with_description=*/false);
    find_type(*allocator, order.needs.type_bits, info, order.occupant.usage, type);
  });
}

}  // namespace

TypeWishes wishes_for(const VmaAllocator_T& allocator, const VmaAllocationCreateInfo& info,
                      std::optional<uint64_t> usage) {
  TypeWishes wishes = wishes_of_usage(
      info, usage, allocator.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU);
  wishes.required |= info.requiredFlags;
  wishes.preferred |= info.preferredFlags;
  if (((info.requiredFlags | info.preferredFlags) & (kDeviceCoherent | kDeviceUncached)) == 0)
    wishes.unwanted |= kDeviceUncached;
  return wishes;
}

}  // namespace vkpool::vma

using namespace vkpool::vma;

VkResult vmaFindMemoryTypeIndex(VmaAllocator allocator, uint32_t type_bits,
                                const VmaAllocationCreateInfo* info, uint32_t* type) {
  return result_of([&] { find_type(*allocator, type_bits, *info, std::nullopt, *type); });
}

VkResult vmaFindMemoryTypeIndexForBufferInfo(VmaAllocator allocator,
                                             const VkBufferCreateInfo* buffer_info,
                                             const VmaAllocationCreateInfo* info, uint32_t* type) {
  return find_type_for(allocator, *buffer_info, *info, *type);
}

VkResult vmaFindMemoryTypeIndexForImageInfo(VmaAllocator allocator,
                                            const VkImageCreateInfo* image_info,
                                            const VmaAllocationCreateInfo* info, uint32_t* type) {
  return find_type_for(allocator, *image_info, *info, *type);
}
