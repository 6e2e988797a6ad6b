// The layer's side of the loader's interface: joining the chain, and looking up commands.

#include <vulkan/vk_layer.h>

#include "core/compiler.h"
#include "layer/recorder.h"

namespace vkpool {
namespace {

/// Takes this layer's link off the chain, so that the next layer finds its own.
template <typename ChainInfo>
auto* take_link(const void* next, VkStructureType type) {
  auto* info = static_cast<ChainInfo*>(const_cast<void*>(next));
  while (info != nullptr && (info->sType != type || info->function != VK_LAYER_LINK_INFO))
    info = static_cast<ChainInfo*>(const_cast<void*>(info->pNext));
  return info == nullptr ? nullptr : std::exchange(info->u.pLayerInfo, info->u.pLayerInfo->pNext);
}

template <typename Command>
Command command_of(const RecordedInstance& instance, const char* name) {
  return reinterpret_cast<Command>(instance.get_proc_address(instance.handle, name));
}

/// Equal for one GPU in every instance: its name, and its place among those of that name. UUIDs
/// would need an extension that the program may not have enabled.
std::string identity_of(const RecordedInstance& instance, VkPhysicalDevice physical,
                        const VkPhysicalDeviceProperties& properties) {
  std::array<VkPhysicalDevice, 64> all{};
  auto count = static_cast<uint32_t>(all.size());
  if (instance.enumerate(instance.handle, &count, all.data()) < 0) count = 0;
  std::string identity = properties.deviceName;
  for (uint32_t index = 0; index < count && all[index] != physical; ++index) {
    VkPhysicalDeviceProperties other{};
    instance.get_properties(all[index], &other);
    if (std::string_view(other.deviceName) == properties.deviceName) identity += '+';
  }
  return identity;
}

VKAPI_ATTR VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo* info,
                                               const VkAllocationCallbacks* callbacks,
                                               VkInstance* instance) {
  const auto* link = take_link<VkLayerInstanceCreateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  if (link == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
  RecordedInstance added{VK_NULL_HANDLE, link->pfnNextGetInstanceProcAddr};
  const VkResult result =
      command_of<PFN_vkCreateInstance>(added, "vkCreateInstance")(info, callbacks, instance);
  if (result != VK_SUCCESS) return result;
  // These are looked up now, because later the loader would answer with the top of the chain.
  added.handle = *instance;
  added.destroy = command_of<PFN_vkDestroyInstance>(added, "vkDestroyInstance");
  added.enumerate = command_of<PFN_vkEnumeratePhysicalDevices>(added, "vkEnumeratePhysicalDevices");
  added.get_properties =
      command_of<PFN_vkGetPhysicalDeviceProperties>(added, "vkGetPhysicalDeviceProperties");
  added.get_memory_properties = command_of<PFN_vkGetPhysicalDeviceMemoryProperties>(
      added, "vkGetPhysicalDeviceMemoryProperties");
  Recorder::get().add_instance(added);
  return result;
}

VKAPI_ATTR void VKAPI_CALL destroy_instance(VkInstance instance,
                                            const VkAllocationCallbacks* callbacks) {
  if (instance == VK_NULL_HANDLE) return;
  const PFN_vkDestroyInstance next = Recorder::get().instance_of(instance).destroy;
  Recorder::get().remove_instance(instance);
  next(instance, callbacks);
}

VKAPI_ATTR VkResult VKAPI_CALL create_device(VkPhysicalDevice physical,
                                             const VkDeviceCreateInfo* info,
                                             const VkAllocationCallbacks* callbacks,
                                             VkDevice* handle) {
  const auto* link =
      take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  if (link == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
  const RecordedInstance instance = Recorder::get().instance_of(physical);
  const VkResult result =
      command_of<PFN_vkCreateDevice>({instance.handle, link->pfnNextGetInstanceProcAddr},
                                     "vkCreateDevice")(physical, info, callbacks, handle);
  if (result != VK_SUCCESS) return result;

  VkPhysicalDeviceProperties properties{};
  instance.get_properties(physical, &properties);
  RecordedDevice& device =
      Recorder::get().add_device(*handle, properties, identity_of(instance, physical, properties));
  instance.get_memory_properties(physical, &device.memory);
  device.get_proc_address = link->pfnNextGetDeviceProcAddr;
#define VKPOOL_LOAD_NEXT(name) \
  device.name = reinterpret_cast<PFN_vk##name>(device.get_proc_address(*handle, "vk" #name));
  VKPOOL_DEVICE_HOOKS(VKPOOL_LOAD_NEXT)
  VKPOOL_DEVICE_QUERIES(VKPOOL_LOAD_NEXT)
#undef VKPOOL_LOAD_NEXT
  return result;
}

/// A command that the layers below lack stays missing.
PFN_vkVoidFunction hook_or(PFN_vkVoidFunction next, const char* name) {
  if (next == nullptr) return nullptr;
  if (const PFN_vkVoidFunction hook = find_resource_hook(name)) return hook;
  const PFN_vkVoidFunction hook = find_phase_hook(name);
  return hook != nullptr ? hook : next;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_proc_address(VkDevice device,
                                                                 const char* name) {
  if (std::string_view(name) == "vkGetDeviceProcAddr")
    return reinterpret_cast<PFN_vkVoidFunction>(get_device_proc_address);
  return hook_or(Recorder::get().device_of(device).get_proc_address(device, name), name);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_proc_address(VkInstance instance,
                                                                   const char* name) {
  const std::string_view command = name;
  if (command == "vkGetInstanceProcAddr")
    return reinterpret_cast<PFN_vkVoidFunction>(get_instance_proc_address);
  if (command == "vkGetDeviceProcAddr")
    return reinterpret_cast<PFN_vkVoidFunction>(get_device_proc_address);
  if (command == "vkCreateInstance") return reinterpret_cast<PFN_vkVoidFunction>(create_instance);
  if (command == "vkDestroyInstance") return reinterpret_cast<PFN_vkVoidFunction>(destroy_instance);
  if (command == "vkCreateDevice") return reinterpret_cast<PFN_vkVoidFunction>(create_device);
  if (instance == VK_NULL_HANDLE) return nullptr;
  return hook_or(Recorder::get().instance_of(instance).get_proc_address(instance, name), name);
}

}  // namespace
}  // namespace vkpool

// NOLINTBEGIN(readability-identifier-naming): the names are the loader's.
extern "C" VKPOOL_EXPORT VKAPI_ATTR VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* pVersionStruct) {
  constexpr uint32_t kInterfaceVersion = 2;
  if (pVersionStruct->loaderLayerInterfaceVersion < kInterfaceVersion)
    return VK_ERROR_INITIALIZATION_FAILED;
  pVersionStruct->loaderLayerInterfaceVersion = kInterfaceVersion;
  pVersionStruct->pfnGetInstanceProcAddr = vkpool::get_instance_proc_address;
  pVersionStruct->pfnGetDeviceProcAddr = vkpool::get_device_proc_address;
  pVersionStruct->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)
