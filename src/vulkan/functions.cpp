#include "vulkan/functions.h"

namespace vkpool {

InstanceCalls::InstanceCalls(const FunctionLoader& load) {
  load_function(device_proc_addr, load, "vkGetDeviceProcAddr");
  load_function(extensions, load, "vkEnumerateDeviceExtensionProperties");
  load_function(features, load, "vkGetPhysicalDeviceFeatures");
  load_function(properties, load, "vkGetPhysicalDeviceProperties");
  load_function(properties2, load, "vkGetPhysicalDeviceProperties2");
  load_function(memory, load, "vkGetPhysicalDeviceMemoryProperties");
  load_function(memory2, load, "vkGetPhysicalDeviceMemoryProperties2");
  load_function(queue_families, load, "vkGetPhysicalDeviceQueueFamilyProperties");
  load_function(image_format, load, "vkGetPhysicalDeviceImageFormatProperties2");
}

DeviceCalls::DeviceCalls(const FunctionLoader& load) {
#define VKPOOL_LOAD_FUNCTION(name) load_function(name, load, #name);
  VKPOOL_DEVICE_FUNCTIONS(VKPOOL_LOAD_FUNCTION)
#undef VKPOOL_LOAD_FUNCTION
}

}  // namespace vkpool
