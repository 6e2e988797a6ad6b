#include "test_device.h"

#include <cstdio>
#include <cstring>

#include "system/platform.h"

namespace {

VKAPI_ATTR VkBool32 VKAPI_CALL on_fault(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                        VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                        const VkDebugUtilsMessengerCallbackDataEXT* data,
                                        void* count) {
  std::fprintf(stderr, "validation: %s\n", data->pMessage);
  ++*static_cast<int*>(count);
  return VK_FALSE;
}

}  // namespace

TestDevice::TestDevice(const std::string& name) : is_real_(name == "real") {
  if (!is_real_) {
    mock::become(name);
    return;
  }
  open();
  make_staging();
}

void TestDevice::open() {
  // Debian has no validation layer for Windows.
  constexpr uint32_t kLayers = vkpool::kIsWindows ? 0 : 1;
  const char* layer = "VK_LAYER_KHRONOS_validation";
  const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo instance{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                      nullptr,
                                      0,
                                      &application,
                                      kLayers,
                                      &layer,
                                      1,
                                      &extension};
  MOCK_EXPECT(vkCreateInstance(&instance, nullptr, &instance_) == VK_SUCCESS);
  const VkDebugUtilsMessengerCreateInfoEXT messenger{
      VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      nullptr,
      0,
      VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
          VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      on_fault,
      &faults_};
  reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(vkGetInstanceProcAddr(
      instance_, "vkCreateDebugUtilsMessengerEXT"))(instance_, &messenger, nullptr, &messenger_);
  uint32_t count = 1;
  MOCK_EXPECT(vkEnumeratePhysicalDevices(instance_, &count, &physical_device_) >= 0 && count == 1);
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
  const VkDeviceCreateInfo device{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue};
  MOCK_EXPECT(vkCreateDevice(physical_device_, &device, nullptr, &device_) == VK_SUCCESS);
  vkGetDeviceQueue(device_, 0, 0, &queue_);
}

void TestDevice::make_staging() {
  const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
  vkCreateCommandPool(device_, &pool, nullptr, &command_pool_);
  const VkCommandBufferAllocateInfo commands{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             nullptr, command_pool_,
                                             VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  vkAllocateCommandBuffers(device_, &commands, &commands_);
  const VkBufferCreateInfo buffer{
      VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, kMostBytes,
      VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  vkCreateBuffer(device_, &buffer, nullptr, &staging_);
  VkMemoryRequirements needs{};
  vkGetBufferMemoryRequirements(device_, staging_, &needs);
  VkPhysicalDeviceMemoryProperties memory{};
  vkGetPhysicalDeviceMemoryProperties(physical_device_, &memory);
  VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size};
  while ((memory.memoryTypes[info.memoryTypeIndex].propertyFlags &
          VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) == 0)
    ++info.memoryTypeIndex;
  MOCK_EXPECT(vkAllocateMemory(device_, &info, nullptr, &staging_memory_) == VK_SUCCESS);
  vkBindBufferMemory(device_, staging_, staging_memory_, 0);
  vkMapMemory(device_, staging_memory_, 0, VK_WHOLE_SIZE, 0, &staged_);
}

TestDevice::~TestDevice() {
  if (is_real_) {
    vkDestroyBuffer(device_, staging_, nullptr);
    vkFreeMemory(device_, staging_memory_, nullptr);
    vkDestroyCommandPool(device_, command_pool_, nullptr);
    vkDestroyDevice(device_, nullptr);
    reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(vkGetInstanceProcAddr(
        instance_, "vkDestroyDebugUtilsMessengerEXT"))(instance_, messenger_, nullptr);
    vkDestroyInstance(instance_, nullptr);
  }
  MOCK_EXPECT(faults_ == 0 && mock::live_objects() == 0);
}

VmaAllocatorCreateInfo TestDevice::allocator_info() const {
  static const VmaVulkanFunctions linked{vkGetInstanceProcAddr, vkGetDeviceProcAddr};
  return {.physicalDevice = physical_device_,
          .device = device_,
          .pVulkanFunctions = is_real_ ? &linked : &functions_,
          .instance = instance_};
}

void TestDevice::copy(VkBuffer from, VkBuffer to, size_t size) {
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  const VkBufferCopy region{0, 0, size};
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
  const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands_};
  vkBeginCommandBuffer(commands_, &begin);
  vkCmdCopyBuffer(commands_, from, to, 1, &region);
  vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       &barrier, 0, nullptr, 0, nullptr);
  vkEndCommandBuffer(commands_);
  MOCK_EXPECT(vkQueueSubmit(queue_, 1, &submit, VK_NULL_HANDLE) == VK_SUCCESS);
  vkQueueWaitIdle(queue_);
  vkResetCommandPool(device_, command_pool_, 0);
}

void TestDevice::write(VkBuffer buffer, const std::vector<uint8_t>& bytes) {
  std::memcpy(is_real_ ? staged_ : mock::contents_of(buffer), bytes.data(), bytes.size());
  if (is_real_) copy(staging_, buffer, bytes.size());
}

std::vector<uint8_t> TestDevice::read(VkBuffer buffer, size_t size) {
  if (is_real_) copy(buffer, staging_, size);
  const auto* bytes = static_cast<const uint8_t*>(is_real_ ? staged_ : mock::contents_of(buffer));
  return {bytes, bytes + size};
}
