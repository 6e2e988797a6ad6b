#pragma once

#include <volk.h>

#include <functional>

namespace vkpool {

/// Gives the function of this name, or null.
using FunctionLoader = std::function<PFN_vkVoidFunction(const char* name)>;

template <typename Function>
void load_function(Function& function, const FunctionLoader& load, const char* name) {
  function = reinterpret_cast<Function>(load(name));
}

/// One instance's functions. Pools on several instances cannot share volk's globals. An application
/// that names its functions one by one may lack all but `properties` and `memory`.
struct InstanceCalls {
  explicit InstanceCalls(const FunctionLoader& load);
  InstanceCalls(PFN_vkGetInstanceProcAddr load, VkInstance instance)
      : InstanceCalls([&](const char* name) { return load(instance, name); }) {}

  PFN_vkGetDeviceProcAddr device_proc_addr{};
  PFN_vkEnumerateDeviceExtensionProperties extensions{};
  PFN_vkGetPhysicalDeviceFeatures features{};
  PFN_vkGetPhysicalDeviceProperties properties{};
  PFN_vkGetPhysicalDeviceProperties2 properties2{};
  PFN_vkGetPhysicalDeviceMemoryProperties memory{};
  PFN_vkGetPhysicalDeviceMemoryProperties2 memory2{};
  PFN_vkGetPhysicalDeviceQueueFamilyProperties queue_families{};
  PFN_vkGetPhysicalDeviceImageFormatProperties2 image_format{};
};

// clang-format off
#define VKPOOL_DEVICE_FUNCTIONS(F) \
  F(vkAllocateCommandBuffers) F(vkAllocateDescriptorSets) \
  F(vkAllocateMemory) F(vkBeginCommandBuffer) \
  F(vkBindBufferMemory) F(vkBindBufferMemory2) \
  F(vkBindImageMemory) F(vkBindImageMemory2) \
  F(vkCmdBindDescriptorSets) F(vkCmdBindPipeline) \
  F(vkCmdClearColorImage) F(vkCmdClearDepthStencilImage) \
  F(vkCmdCopyBuffer) F(vkCmdCopyBufferToImage) \
  F(vkCmdCopyImageToBuffer) F(vkCmdDispatch) \
  F(vkCmdFillBuffer) F(vkCmdPipelineBarrier) \
  F(vkCmdPushConstants) F(vkCreateBuffer) \
  F(vkCreateCommandPool) F(vkCreateComputePipelines) \
  F(vkCreateDescriptorPool) F(vkCreateDescriptorSetLayout) \
  F(vkCreateFence) F(vkCreateImage) \
  F(vkCreatePipelineLayout) F(vkCreateShaderModule) \
  F(vkDestroyBuffer) F(vkDestroyCommandPool) \
  F(vkDestroyDescriptorPool) F(vkDestroyDescriptorSetLayout) \
  F(vkDestroyDevice) F(vkDestroyFence) \
  F(vkDestroyImage) F(vkDestroyPipeline) \
  F(vkDestroyPipelineLayout) F(vkDestroyShaderModule) \
  F(vkDeviceWaitIdle) F(vkEndCommandBuffer) \
  F(vkFlushMappedMemoryRanges) F(vkFreeMemory) \
  F(vkGetBufferDeviceAddress) F(vkGetBufferDeviceAddressKHR) \
  F(vkGetBufferMemoryRequirements) F(vkGetBufferMemoryRequirements2) \
  F(vkGetDeviceQueue) F(vkGetFenceStatus) \
  F(vkGetImageMemoryRequirements) F(vkGetImageMemoryRequirements2) \
  F(vkGetSemaphoreCounterValue) F(vkGetSemaphoreCounterValueKHR) \
  F(vkInvalidateMappedMemoryRanges) F(vkMapMemory) \
  F(vkQueueBindSparse) F(vkQueueSubmit) \
  F(vkResetCommandPool) F(vkResetDescriptorPool) \
  F(vkResetFences) F(vkUnmapMemory) F(vkUpdateDescriptorSets) \
  F(vkWaitForFences)
// clang-format on

/// The functions of one device that vkpool calls. volk's own loader would bring its globals into an
/// application, and they have the names of Vulkan's functions.
struct DeviceCalls {
  DeviceCalls() = default;
  explicit DeviceCalls(const FunctionLoader& load);

#define VKPOOL_DECLARE_FUNCTION(name) PFN_##name name = nullptr;
  VKPOOL_DEVICE_FUNCTIONS(VKPOOL_DECLARE_FUNCTION)
#undef VKPOOL_DECLARE_FUNCTION
};

}  // namespace vkpool
