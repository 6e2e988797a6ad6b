#include "gpu.h"

#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "add_shader.h"

namespace {

void check(VkResult result) {
  if (result < 0) throw std::runtime_error("VkResult " + std::to_string(result));
}

VKAPI_ATTR VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                          VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                          const VkDebugUtilsMessengerCallbackDataEXT* data,
                                          void* count) {
  std::fprintf(stderr, "validation: %s\n", data->pMessage);
  ++*static_cast<std::atomic<int>*>(count);
  return VK_FALSE;
}

void create_instance(Gpu& gpu, bool validate, std::atomic<int>& messages) {
  const char* layer = "VK_LAYER_KHRONOS_validation";
  const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application,
                                  .enabledLayerCount = validate ? 1U : 0U,
                                  .ppEnabledLayerNames = &layer,
                                  .enabledExtensionCount = validate ? 1U : 0U,
                                  .ppEnabledExtensionNames = &extension};
  check(vkCreateInstance(&info, nullptr, &gpu.instance));
  if (!validate) return;
  const VkDebugUtilsMessengerCreateInfoEXT messenger{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = on_message,
      .pUserData = &messages};
  check(reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
      vkGetInstanceProcAddr(gpu.instance, "vkCreateDebugUtilsMessengerEXT"))(
      gpu.instance, &messenger, nullptr, &gpu.messenger));
}

void create_device(Gpu& gpu) {
  uint32_t count = 1;
  check(vkEnumeratePhysicalDevices(gpu.instance, &count, &gpu.physical_device));
  if (count == 0) throw std::runtime_error("there is no Vulkan device");
  vkGetPhysicalDeviceQueueFamilyProperties(gpu.physical_device, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(gpu.physical_device, &count, families.data());
  while ((families.at(gpu.queue_family).queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) ++gpu.queue_family;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, gpu.queue_family, 1, &priority};
  const VkPhysicalDeviceTimelineSemaphoreFeatures timelines{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, nullptr, VK_TRUE};
  VkPhysicalDeviceFeatures offered{};
  vkGetPhysicalDeviceFeatures(gpu.physical_device, &offered);
  const VkPhysicalDeviceFeatures features{.sparseBinding = offered.sparseBinding};
  gpu.sparse_binding = features.sparseBinding == VK_TRUE;
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &timelines,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .pEnabledFeatures = &features};
  check(vkCreateDevice(gpu.physical_device, &info, nullptr, &gpu.device));
  vkGetDeviceQueue(gpu.device, gpu.queue_family, 0, &gpu.queue);
}

void create_pipeline(Gpu& gpu) {
  std::array<VkDescriptorSetLayoutBinding, 3> bindings{};
  for (uint32_t binding = 0; binding < bindings.size(); ++binding)
    bindings[binding] = {binding, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                         VK_SHADER_STAGE_COMPUTE_BIT};
  const VkDescriptorSetLayoutCreateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                            nullptr, 0, bindings.size(), bindings.data()};
  check(vkCreateDescriptorSetLayout(gpu.device, &set, nullptr, &gpu.set_layout));
  const VkPipelineLayoutCreateInfo layout{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0,
                                          1, &gpu.set_layout};
  check(vkCreatePipelineLayout(gpu.device, &layout, nullptr, &gpu.layout));

  const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                      sizeof(kAddShader), kAddShader};
  VkShaderModule shader = VK_NULL_HANDLE;
  check(vkCreateShaderModule(gpu.device, &code, nullptr, &shader));
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                VK_SHADER_STAGE_COMPUTE_BIT, shader, "main"},
      .layout = gpu.layout};
  check(vkCreateComputePipelines(gpu.device, VK_NULL_HANDLE, 1, &info, nullptr, &gpu.pipeline));
  vkDestroyShaderModule(gpu.device, shader, nullptr);
}

}  // namespace

Gpu::Gpu(bool validate, std::atomic<int>& messages) {
  create_instance(*this, validate, messages);
  create_device(*this);
  create_pipeline(*this);
}

Gpu::~Gpu() {
  vkDestroyPipeline(device, pipeline, nullptr);
  vkDestroyPipelineLayout(device, layout, nullptr);
  vkDestroyDescriptorSetLayout(device, set_layout, nullptr);
  vkDestroyDevice(device, nullptr);
  if (messenger != VK_NULL_HANDLE) {
    reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(vkGetInstanceProcAddr(
        instance, "vkDestroyDebugUtilsMessengerEXT"))(instance, messenger, nullptr);
  }
  vkDestroyInstance(instance, nullptr);
}

Stream::Stream(Gpu& gpu) : gpu_(gpu) {
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
  check(vkCreateSemaphore(gpu.device, &semaphore, nullptr, &timeline_));
  const VkCommandPoolCreateInfo commands{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                         gpu.queue_family};
  check(vkCreateCommandPool(gpu.device, &commands, nullptr, &commands_));
  const VkCommandBufferAllocateInfo buffers{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                            commands_, VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                            kMostInFlight};
  check(vkAllocateCommandBuffers(gpu.device, &buffers, command_buffers_.data()));
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 3 * kMostInFlight};
  const VkDescriptorPoolCreateInfo sets{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, kMostInFlight, 1, &size};
  check(vkCreateDescriptorPool(gpu.device, &sets, nullptr, &sets_));
}

Stream::~Stream() {
  const std::lock_guard lock(gpu_.queue_mutex);
  vkQueueWaitIdle(gpu_.queue);
  vkDestroyDescriptorPool(gpu_.device, sets_, nullptr);
  vkDestroyCommandPool(gpu_.device, commands_, nullptr);
  vkDestroySemaphore(gpu_.device, timeline_, nullptr);
}

uint64_t Stream::add(const std::array<VkBuffer, 3>& buffers, uint32_t count) {
  if (in_flight_ == kMostInFlight) wait();
  const VkDescriptorSetAllocateInfo allocate{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                             nullptr, sets_, 1, &gpu_.set_layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(vkAllocateDescriptorSets(gpu_.device, &allocate, &set));
  for (uint32_t binding = 0; binding < buffers.size(); ++binding) {
    // A stitched buffer may be longer than its tensor, so the range is never VK_WHOLE_SIZE.
    const VkDescriptorBufferInfo buffer{buffers[binding], 0, count * sizeof(float)};
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = binding,
                                     .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                     .pBufferInfo = &buffer};
    vkUpdateDescriptorSets(gpu_.device, 1, &write, 0, nullptr);
  }

  VkCommandBuffer commands = command_buffers_[in_flight_++];
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(vkBeginCommandBuffer(commands, &begin));
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, gpu_.pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, gpu_.layout, 0, 1, &set, 0,
                          nullptr);
  vkCmdDispatch(commands, (count + 63) / 64, 1, 1);
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_SHADER_WRITE_BIT,
                                VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                       VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       &barrier, 0, nullptr, 0, nullptr);
  check(vkEndCommandBuffer(commands));

  ++submitted_;
  const VkTimelineSemaphoreSubmitInfo values{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 0, nullptr, 1, &submitted_};
  const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &values,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands,
                            .signalSemaphoreCount = 1,
                            .pSignalSemaphores = &timeline_};
  const std::lock_guard lock(gpu_.queue_mutex);
  check(vkQueueSubmit(gpu_.queue, 1, &submit, VK_NULL_HANDLE));
  return submitted_;
}

void Stream::wait() {
  const VkSemaphoreWaitInfo info{
      VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &timeline_, &submitted_};
  check(vkWaitSemaphores(gpu_.device, &info, UINT64_MAX));
  check(vkResetCommandPool(gpu_.device, commands_, 0));
  check(vkResetDescriptorPool(gpu_.device, sets_, 0));
  in_flight_ = 0;
}
