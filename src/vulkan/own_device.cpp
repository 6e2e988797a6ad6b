// A logical device that vkpool opens itself. The runtime library leaves this file out.

#include "core/text.h"
#include "vulkan/instance.h"
#include "vulkan/vulkan_device.h"

namespace vkpool {

Context::Context(const Adapter& adapter, std::vector<std::string> extensions)
    : adapter_(adapter), extensions_(std::move(extensions)) {
  for (size_t call = 0; call < kCallCount; ++call)
    calls_[call].name = name_of(static_cast<Call>(call));

  VkPhysicalDeviceBufferDeviceAddressFeatures addresses{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES};
  VkPhysicalDeviceFeatures2 offered{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
      adapter.api_version >= VK_API_VERSION_1_2 ? &addresses : nullptr};
  vkGetPhysicalDeviceFeatures2(adapter.handle, &offered);
  device_addresses_ = addresses.bufferDeviceAddress != VK_FALSE;
  addresses.bufferDeviceAddressCaptureReplay = VK_FALSE;
  addresses.bufferDeviceAddressMultiDevice = VK_FALSE;
  // Enables only features that decide which resources can be made. Robustness would change their
  // sizes.
  const VkPhysicalDeviceFeatures features{
      .textureCompressionETC2 = offered.features.textureCompressionETC2,
      .textureCompressionASTC_LDR = offered.features.textureCompressionASTC_LDR,
      .textureCompressionBC = offered.features.textureCompressionBC,
      .shaderStorageImageMultisample = offered.features.shaderStorageImageMultisample,
      .sparseBinding = adapter.sparse_queue_family ? VK_TRUE : VK_FALSE,
  };

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  std::array queues{queue, queue};
  queues[1].queueFamilyIndex = adapter.sparse_queue_family.value_or(adapter.queue_family);
  const auto names = c_strings(extensions_);
  const VkDeviceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = device_addresses_ ? &addresses : nullptr,
      .queueCreateInfoCount = queues[1].queueFamilyIndex == adapter.queue_family ? 1U : 2U,
      .pQueueCreateInfos = queues.data(),
      .enabledExtensionCount = static_cast<uint32_t>(names.size()),
      .ppEnabledExtensionNames = names.data(),
      .pEnabledFeatures = &features};
  const VkResult result = vkCreateDevice(adapter.handle, &info, callbacks(), &device_);
  if (result != VK_SUCCESS) {
    fail<DeviceError>(
        "cannot open {}: vkCreateDevice failed with {}. Choose another with -d, or use -d sim",
        quote(adapter.info.name), result_name(result));
  }
  table_ =
      DeviceCalls([&](const char* name) { return adapter.calls.device_proc_addr(device_, name); });
  table_.vkGetDeviceQueue(device_, adapter.queue_family, 0, &queue_);
  if (adapter.sparse_queue_family)
    table_.vkGetDeviceQueue(device_, *adapter.sparse_queue_family, 0, &sparse_queue_);
}

std::unique_ptr<VulkanDevice> VulkanDevice::open(Instance& instance, const Adapter& adapter,
                                                 bool device_addresses) {
  return own(std::make_unique<Context>(adapter, instance.device_extensions(adapter)),
             device_addresses, [&instance](DriverReport& report) {
               ValidationLog log = instance.take_validation_log();
               report.validated = instance.validating();
               report.validation_count = log.count;
               report.validation_messages = std::move(log.messages);
             });
}

}  // namespace vkpool
