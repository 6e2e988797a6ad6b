// Creation is recorded after the driver's call and destruction before it, because the driver may
// give the same handle to another thread at once.

#include <span>
#include <type_traits>

#include "core/image_format.h"
#include "core/vulkan_flags.h"
#include "layer/recorder.h"
#include "system/host.h"
#include "vulkan/structures.h"

namespace vkpool {
namespace {

template <typename Handle>
uint64_t number_of(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<uintptr_t>(handle);
  } else {
    return handle;
  }
}

bool imports_memory(const void* next) {
  if (const auto* file =
          find_in_chain<VkImportMemoryFdInfoKHR>(next, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
      file != nullptr && file->handleType != 0)
    return true;
  const auto* host = find_in_chain<VkImportMemoryHostPointerInfoEXT>(
      next, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
  return (host != nullptr && host->handleType != 0) ||
         find_in_chain(next, VK_STRUCTURE_TYPE_IMPORT_ANDROID_HARDWARE_BUFFER_INFO_ANDROID) !=
             nullptr;
}

bool is_out_of_memory(VkResult result) {
  return result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY ||
         result == VK_ERROR_TOO_MANY_OBJECTS;
}

void record_refusal(RecordedDevice& device, const ResourceTracker::Memory& memory) {
  const std::string_view stack = Recorder::get().current_stack();
  device.record([&](ResourceTracker& tracker) { tracker.refuse(memory, stack, own_thread_id()); });
}

void record_binding(RecordedDevice& device, ResourceKind kind, uint64_t handle,
                    VkDeviceMemory memory, VkDeviceSize offset, const VkMemoryRequirements& needs,
                    bool plane = false) {
  const ResourceTracker::Binding binding{number_of(memory), offset, needs.size,
                                         needs.alignment,   plane,  Recorder::get().current_stack(),
                                         own_thread_id()};
  device.record([&](ResourceTracker& tracker) { tracker.bind(kind, handle, binding); });
}

// The layer asks for the requirements itself, so it does not matter whether or how the program did.
void record_bind(RecordedDevice& device, VkDevice handle, const VkBindBufferMemoryInfo& info) {
  VkMemoryRequirements needs{};
  device.GetBufferMemoryRequirements(handle, info.buffer, &needs);
  record_binding(device, ResourceKind::buffer, number_of(info.buffer), info.memory,
                 info.memoryOffset, needs);
}

void record_bind(RecordedDevice& device, VkDevice handle, const VkBindImageMemoryInfo& info) {
  VkMemoryRequirements2 needs{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
  const auto* plane = find_in_chain<VkBindImagePlaneMemoryInfo>(
      info.pNext, VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO);
  const auto query = device.GetImageMemoryRequirements2 != nullptr
                         ? device.GetImageMemoryRequirements2
                         : device.GetImageMemoryRequirements2KHR;
  if (plane != nullptr && query != nullptr) {
    const VkImagePlaneMemoryRequirementsInfo aspect{
        VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO, nullptr, plane->planeAspect};
    const VkImageMemoryRequirementsInfo2 image{VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2,
                                               &aspect, info.image};
    query(handle, &image, &needs);
  } else if (plane == nullptr && info.memory != VK_NULL_HANDLE) {
    device.GetImageMemoryRequirements(handle, info.image, &needs.memoryRequirements);
  }
  record_binding(device, ResourceKind::image, number_of(info.image), info.memory, info.memoryOffset,
                 needs.memoryRequirements, plane != nullptr);
}

template <auto Next, typename Info, typename Handle>
VKAPI_ATTR VkResult VKAPI_CALL bind_one(VkDevice handle, Handle resource, VkDeviceMemory memory,
                                        VkDeviceSize offset) {
  RecordedDevice& device = device_of(handle);
  const VkResult result = (device.*Next)(handle, resource, memory, offset);
  if (result == VK_SUCCESS)
    record_bind(device, handle, Info{{}, nullptr, resource, memory, offset});
  return result;
}

template <auto Next, typename Info>
VKAPI_ATTR VkResult VKAPI_CALL bind_many(VkDevice handle, uint32_t count, const Info* infos) {
  RecordedDevice& device = device_of(handle);
  const VkResult result = (device.*Next)(handle, count, infos);
  for (const Info& info : std::span(infos, result == VK_SUCCESS ? count : 0))
    record_bind(device, handle, info);
  return result;
}

template <auto Next, ResourceKind Kind, typename Handle>
VKAPI_ATTR void VKAPI_CALL destroy_resource(VkDevice handle, Handle resource,
                                            const VkAllocationCallbacks* callbacks) {
  RecordedDevice& device = device_of(handle);
  device.record([&](ResourceTracker& tracker) { tracker.destroy(Kind, number_of(resource)); });
  (device.*Next)(handle, resource, callbacks);
}

VkResult record_map(RecordedDevice& device, VkDeviceMemory memory, VkResult result) {
  if (result == VK_SUCCESS)
    device.record([&](ResourceTracker& tracker) { tracker.map(number_of(memory)); });
  return result;
}

template <auto Next>
VKAPI_ATTR VkResult VKAPI_CALL map_by_info(VkDevice handle, const MemoryMapInfo* info,
                                           void** address) {
  RecordedDevice& device = device_of(handle);
  return record_map(device, info->memory, (device.*Next)(handle, info, address));
}

void record_name(RecordedDevice& device, bool buffer, bool image, uint64_t object,
                 const char* name) {
  if (name == nullptr || (!buffer && !image)) return;
  device.record([&](ResourceTracker& tracker) {
    tracker.name(image ? ResourceKind::image : ResourceKind::buffer, object,
                 std::string_view(name).substr(0, kMostNameBytes));
  });
}

// Each hook has its command's name, so that the list of hooks can find it.
// NOLINTBEGIN(readability-identifier-naming)
namespace hook {

VKAPI_ATTR VkResult VKAPI_CALL AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo* info,
                                              const VkAllocationCallbacks* callbacks,
                                              VkDeviceMemory* memory) {
  RecordedDevice& device = device_of(handle);
  const VkResult result = device.AllocateMemory(handle, info, callbacks, memory);
  const auto* owner = find_in_chain<VkMemoryDedicatedAllocateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO);
  ResourceTracker::Memory block{
      info->allocationSize,
      {},
      imports_memory(info->pNext),
      owner != nullptr && (owner->image != VK_NULL_HANDLE || owner->buffer != VK_NULL_HANDLE)};
  if (info->memoryTypeIndex < device.memory.memoryTypeCount)
    block.flags = device.memory.memoryTypes[info->memoryTypeIndex].propertyFlags;
  if (result == VK_SUCCESS) {
    device.record([&](ResourceTracker& tracker) { tracker.allocate(number_of(*memory), block); });
  } else if (!block.imported && is_out_of_memory(result)) {
    record_refusal(device, block);
  }
  return result;
}

VKAPI_ATTR void VKAPI_CALL FreeMemory(VkDevice handle, VkDeviceMemory memory,
                                      const VkAllocationCallbacks* callbacks) {
  RecordedDevice& device = device_of(handle);
  device.record([&](ResourceTracker& tracker) { tracker.free(number_of(memory)); });
  device.FreeMemory(handle, memory, callbacks);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateBuffer(VkDevice handle, const VkBufferCreateInfo* info,
                                            const VkAllocationCallbacks* callbacks,
                                            VkBuffer* buffer) {
  RecordedDevice& device = device_of(handle);
  const VkResult result = device.CreateBuffer(handle, info, callbacks, buffer);
  if (result != VK_SUCCESS) return result;
  device.record([&](ResourceTracker& tracker) {
    tracker.create(number_of(*buffer), {info->size, usage_of(*info)}, info->flags);
  });
  return result;
}

VKAPI_ATTR VkResult VKAPI_CALL CreateImage(VkDevice handle, const VkImageCreateInfo* info,
                                           const VkAllocationCallbacks* callbacks, VkImage* image) {
  RecordedDevice& device = device_of(handle);
  const VkResult result = device.CreateImage(handle, info, callbacks, image);
  if (result != VK_SUCCESS) return result;
  device.record([&](ResourceTracker& tracker) {
    tracker.create(number_of(*image), {0, info->usage, describe_image(*info)});
  });
  return result;
}

VKAPI_ATTR VkResult VKAPI_CALL MapMemory(VkDevice handle, VkDeviceMemory memory,
                                         VkDeviceSize offset, VkDeviceSize size,
                                         VkMemoryMapFlags flags, void** address) {
  RecordedDevice& device = device_of(handle);
  return record_map(device, memory, device.MapMemory(handle, memory, offset, size, flags, address));
}

VKAPI_ATTR VkResult VKAPI_CALL CreateSwapchainKHR(VkDevice handle,
                                                  const VkSwapchainCreateInfoKHR* info,
                                                  const VkAllocationCallbacks* callbacks,
                                                  VkSwapchainKHR* swapchain) {
  RecordedDevice& device = device_of(handle);
  const VkResult result = device.CreateSwapchainKHR(handle, info, callbacks, swapchain);
  if (result != VK_SUCCESS) return result;
  uint32_t images = info->minImageCount;
  device.GetSwapchainImagesKHR(handle, *swapchain, &images, nullptr);
  device.record([&](ResourceTracker& tracker) {
    const ImageDesc image{.extent = {info->imageExtent.width, info->imageExtent.height, 1},
                          .format = format_name(info->imageFormat),
                          .layers = info->imageArrayLayers};
    tracker.create_swapchain(number_of(*swapchain), image, images);
    device.recording.marker.expect_presents();
  });
  return result;
}

VKAPI_ATTR void VKAPI_CALL DestroySwapchainKHR(VkDevice handle, VkSwapchainKHR swapchain,
                                               const VkAllocationCallbacks* callbacks) {
  RecordedDevice& device = device_of(handle);
  device.record([&](ResourceTracker& tracker) { tracker.destroy_swapchain(number_of(swapchain)); });
  device.DestroySwapchainKHR(handle, swapchain, callbacks);
}

VKAPI_ATTR VkResult VKAPI_CALL
SetDebugUtilsObjectNameEXT(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT* info) {
  RecordedDevice& device = device_of(handle);
  record_name(device, info->objectType == VK_OBJECT_TYPE_BUFFER,
              info->objectType == VK_OBJECT_TYPE_IMAGE, info->objectHandle, info->pObjectName);
  return device.SetDebugUtilsObjectNameEXT != nullptr
             ? device.SetDebugUtilsObjectNameEXT(handle, info)
             : VK_SUCCESS;
}

VKAPI_ATTR VkResult VKAPI_CALL
DebugMarkerSetObjectNameEXT(VkDevice handle, const VkDebugMarkerObjectNameInfoEXT* info) {
  RecordedDevice& device = device_of(handle);
  record_name(device, info->objectType == VK_DEBUG_REPORT_OBJECT_TYPE_BUFFER_EXT,
              info->objectType == VK_DEBUG_REPORT_OBJECT_TYPE_IMAGE_EXT, info->object,
              info->pObjectName);
  return device.DebugMarkerSetObjectNameEXT != nullptr
             ? device.DebugMarkerSetObjectNameEXT(handle, info)
             : VK_SUCCESS;
}

VKAPI_ATTR void VKAPI_CALL DestroyDevice(VkDevice handle, const VkAllocationCallbacks* callbacks) {
  if (handle == VK_NULL_HANDLE) return;
  const PFN_vkDestroyDevice next = device_of(handle).DestroyDevice;
  Recorder::get().remove_device(handle);
  next(handle, callbacks);
}

constexpr PFN_vkDestroyBuffer DestroyBuffer =
    destroy_resource<&RecordedDevice::DestroyBuffer, ResourceKind::buffer>;
constexpr PFN_vkDestroyImage DestroyImage =
    destroy_resource<&RecordedDevice::DestroyImage, ResourceKind::image>;
constexpr PFN_vkBindBufferMemory BindBufferMemory =
    bind_one<&RecordedDevice::BindBufferMemory, VkBindBufferMemoryInfo>;
constexpr PFN_vkBindImageMemory BindImageMemory =
    bind_one<&RecordedDevice::BindImageMemory, VkBindImageMemoryInfo>;
constexpr PFN_vkBindBufferMemory2 BindBufferMemory2 = bind_many<&RecordedDevice::BindBufferMemory2>;
constexpr PFN_vkBindBufferMemory2 BindBufferMemory2KHR =
    bind_many<&RecordedDevice::BindBufferMemory2KHR>;
constexpr PFN_vkBindImageMemory2 BindImageMemory2 = bind_many<&RecordedDevice::BindImageMemory2>;
constexpr PFN_vkBindImageMemory2 BindImageMemory2KHR =
    bind_many<&RecordedDevice::BindImageMemory2KHR>;
constexpr PFN_vkMapMemory2 MapMemory2 = map_by_info<&RecordedDevice::MapMemory2>;
constexpr PFN_vkMapMemory2 MapMemory2KHR = map_by_info<&RecordedDevice::MapMemory2KHR>;

}  // namespace hook
// NOLINTEND(readability-identifier-naming)

}  // namespace

PFN_vkVoidFunction find_resource_hook(std::string_view name) {
  VKPOOL_RESOURCE_HOOKS(VKPOOL_FIND_HOOK)
  return nullptr;
}

}  // namespace vkpool
