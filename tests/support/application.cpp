#include "support/application.h"

#include <algorithm>
#include <array>

#include "core/text.h"
#include "support/helpers.h"

namespace vkpool::test {
namespace {

bool holds_queue = false;

/// Stands in for the function `Member` of the device.
template <auto Member>
struct Meddler;

template <typename... Args, VkResult (VKAPI_PTR* VolkDeviceTable::*Member)(Args...)>
struct Meddler<Member> {
  static inline VkResult(VKAPI_PTR* real)(Args...) = nullptr;

  static VkResult VKAPI_CALL call(Args... args) {
    Application::Meddling& meddling = Application::meddling;
    constexpr bool kBinds = std::is_same_v<decltype(real), PFN_vkQueueBindSparse>;
    if constexpr (kBinds || std::is_same_v<decltype(real), PFN_vkQueueSubmit>)
      meddling.unguarded_submits += holds_queue ? 0 : 1;
    if constexpr (kBinds) ++meddling.sparse_binds;
    if constexpr (std::is_same_v<decltype(real), PFN_vkFlushMappedMemoryRanges>)
      meddling.flushed.push_back(*std::get<2>(std::tuple(args...)));
    return ++meddling.calls == meddling.failing_call ? meddling.failure : real(args...);
  }

  static PFN_vkVoidFunction around(PFN_vkVoidFunction function) {
    real = reinterpret_cast<decltype(real)>(function);
    return reinterpret_cast<PFN_vkVoidFunction>(call);
  }
};

template <typename Function>
Function real_function(VkDevice device, const char* name) {
  return reinterpret_cast<Function>(vkGetDeviceProcAddr(device, name));
}

VkResult VKAPI_CALL allocate_in_mock_heap(VkDevice device, const VkMemoryAllocateInfo* info,
                                          const VkAllocationCallbacks* callbacks,
                                          VkDeviceMemory* memory) {
  Application::Meddling& meddling = Application::meddling;
  const auto* dedicated = static_cast<const VkMemoryDedicatedAllocateInfo*>(info->pNext);
  if ((meddling.exhausted_types >> info->memoryTypeIndex & 1) != 0 ||
      (dedicated != nullptr && meddling.refuses_dedicated))
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  meddling.dedications.push_back(dedicated != nullptr ? dedicated->buffer : VK_NULL_HANDLE);
  VkMemoryAllocateInfo real = *info;
  real.memoryTypeIndex = 0;
  return real_function<PFN_vkAllocateMemory>(device, "vkAllocateMemory")(device, &real, callbacks,
                                                                         memory);
}

void VKAPI_CALL require_mock_types(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                                   VkMemoryRequirements2* answer) {
  real_function<PFN_vkGetBufferMemoryRequirements2>(device, "vkGetBufferMemoryRequirements2")(
      device, info, answer);
  answer->memoryRequirements.memoryTypeBits = ~0U;
  static_cast<VkMemoryDedicatedRequirements*>(answer->pNext)->prefersDedicatedAllocation =
      answer->memoryRequirements.size >= Application::meddling.dedicated_from ? VK_TRUE : VK_FALSE;
}

PFN_vkVoidFunction VKAPI_CALL meddled_device_function(VkDevice device, const char* name) {
  if (!Application::meddling.types.empty()) {
    if (name == std::string_view("vkAllocateMemory"))
      return reinterpret_cast<PFN_vkVoidFunction>(allocate_in_mock_heap);
    if (name == std::string_view("vkGetBufferMemoryRequirements2"))
      return reinterpret_cast<PFN_vkVoidFunction>(require_mock_types);
  }
  const PFN_vkVoidFunction real = vkGetDeviceProcAddr(device, name);
#define MEDDLE(function) \
  if (name == std::string_view(#function)) return Meddler<&VolkDeviceTable::function>::around(real)
  MEDDLE(vkAllocateMemory);
  MEDDLE(vkMapMemory);
  MEDDLE(vkCreateBuffer);
  MEDDLE(vkBindBufferMemory);
  MEDDLE(vkCreateImage);
  MEDDLE(vkBindImageMemory);
  MEDDLE(vkCreateCommandPool);
  MEDDLE(vkCreateFence);
  MEDDLE(vkBeginCommandBuffer);
  MEDDLE(vkAllocateDescriptorSets);
  MEDDLE(vkQueueSubmit);
  MEDDLE(vkQueueBindSparse);
  MEDDLE(vkWaitForFences);
  MEDDLE(vkFlushMappedMemoryRanges);
#undef MEDDLE
  return real;
}

void VKAPI_CALL meddled_memory(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties* memory) {
  vkGetPhysicalDeviceMemoryProperties(device, memory);
  if (const Application::Meddling& meddling = Application::meddling; !meddling.types.empty()) {
    memory->memoryTypeCount = static_cast<uint32_t>(meddling.types.size());
    memory->memoryHeapCount = static_cast<uint32_t>(meddling.heaps.size());
    std::ranges::copy(meddling.types, memory->memoryTypes);
    std::ranges::copy(meddling.heaps, memory->memoryHeaps);
  }
  if (!Application::meddling.hide_coherence) return;
  for (VkMemoryType& type : memory->memoryTypes)
    type.propertyFlags &= ~VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
}

PFN_vkVoidFunction VKAPI_CALL meddled_function(VkInstance instance, const char* name) {
  if (name == std::string_view("vkGetDeviceProcAddr"))
    return reinterpret_cast<PFN_vkVoidFunction>(meddled_device_function);
  if (name == std::string_view("vkGetPhysicalDeviceMemoryProperties"))
    return reinterpret_cast<PFN_vkVoidFunction>(meddled_memory);
  return vkGetInstanceProcAddr(instance, name);
}

}  // namespace

Application::Meddling Application::meddling;

Application::Application(TestDriver& driver)
    : context{meddled_function, driver.instance().handle(), driver.adapter().handle},
      driver_(driver) {
  meddling = {};
  context.queue_family = driver.adapter().queue_family;
  context.api_version = VK_API_VERSION_1_2;
  context.callbacks = host_memory.callbacks();
  const float priority = 1;
  sparse.enabled = driver.adapter().sparse_queue_family.has_value();
  sparse.queue_family = driver.adapter().sparse_queue_family.value_or(context.queue_family);
  const bool binds_apart = sparse.queue_family != context.queue_family;
  const std::array<VkDeviceQueueCreateInfo, 2> queues{
      {{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, context.queue_family, 1, &priority},
       {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, sparse.queue_family, 1,
        &priority}}};
  const VkPhysicalDeviceFeatures features{.sparseBinding = sparse.enabled ? VK_TRUE : VK_FALSE};
  const VkPhysicalDeviceTimelineSemaphoreFeatures timelines{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, nullptr, VK_TRUE};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &timelines,
                                .queueCreateInfoCount = binds_apart ? 2U : 1U,
                                .pQueueCreateInfos = queues.data(),
                                .pEnabledFeatures = &features};
  REQUIRE_EQ(vkCreateDevice(context.physical_device, &info, nullptr, &context.device), VK_SUCCESS);
  volkLoadDeviceTable(&vk, context.device);
  vk.vkGetDeviceQueue(context.device, context.queue_family, 0, &context.queue);
  if (binds_apart) vk.vkGetDeviceQueue(context.device, sparse.queue_family, 0, &sparse.queue);
}

Application::~Application() {
  CHECK_EQ(acquired, released);
  CHECK_EQ(meddling.unguarded_submits, 0);
  CHECK_EQ(vk.vkDeviceWaitIdle(context.device), VK_SUCCESS);
  for (VkFence each : fences_) vk.vkDestroyFence(context.device, each, nullptr);
  for (VkSemaphore each : timelines_) vk.vkDestroySemaphore(context.device, each, nullptr);
  vk.vkDestroyDevice(context.device, nullptr);
  CHECK_EQ(join(driver_.instance().take_validation_log().messages), "");
}

PoolOptions Application::options(const std::string& policy) {
  return {[this] {
            CHECK_FALSE(std::exchange(holds_queue, true));
            ++acquired;
            return context;
          },
          [this] {
            holds_queue = false;
            ++released;
          },
          policy};
}

Pool Application::pool(const std::string& policy) {
  Outcome<Pool> created = policy.starts_with("stitch")
                              ? Pool::create_sparse(options(policy), sparse)
                              : Pool::create(options(policy));
  REQUIRE_MESSAGE(bool(created), created.failure().message);
  return std::move(*created);
}

VkFence Application::fence() {
  const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  vk.vkCreateFence(context.device, &info, nullptr, &fences_.emplace_back());
  return fences_.back();
}

VkSemaphore Application::timeline() {
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
  vk.vkCreateSemaphore(context.device, &info, nullptr, &timelines_.emplace_back());
  return timelines_.back();
}

void Application::signal(VkFence fence) const {
  vk.vkQueueSubmit(context.queue, 0, nullptr, fence);
  vk.vkQueueWaitIdle(context.queue);
}

void Application::signal(VkSemaphore timeline, uint64_t value) const {
  const VkTimelineSemaphoreSubmitInfo values{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 0, nullptr, 1, &value};
  const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &values,
                            .signalSemaphoreCount = 1,
                            .pSignalSemaphores = &timeline};
  vk.vkQueueSubmit(context.queue, 1, &submit, VK_NULL_HANDLE);
  vk.vkQueueWaitIdle(context.queue);
}

std::vector<uint8_t> Application::read(const Allocation& allocation, VkExtent3D extent) {
  Pool own = pool("direct");
  const Allocation copy = *own.allocate(
      {.size = allocation.size,
       .memory = {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT}});
  const VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                          context.queue_family};
  VkCommandPool command_pool = VK_NULL_HANDLE;
  vk.vkCreateCommandPool(context.device, &pool_info, nullptr, &command_pool);
  const VkCommandBufferAllocateInfo buffer_info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                nullptr, command_pool,
                                                VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  VkCommandBuffer commands = VK_NULL_HANDLE;
  vk.vkAllocateCommandBuffers(context.device, &buffer_info, &commands);
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  vk.vkBeginCommandBuffer(commands, &begin);
  if (allocation.buffer != VK_NULL_HANDLE) {
    const VkBufferCopy region{0, 0, allocation.size};
    vk.vkCmdCopyBuffer(commands, allocation.buffer, copy.buffer, 1, &region);
  } else {
    const VkBufferImageCopy region{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                   .imageExtent = extent};
    vk.vkCmdCopyImageToBuffer(commands, allocation.image, allocation.layout, copy.buffer, 1,
                              &region);
  }
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
  vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0,
                          1, &barrier, 0, nullptr, 0, nullptr);
  vk.vkEndCommandBuffer(commands);
  const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands};
  vk.vkQueueSubmit(context.queue, 1, &submit, VK_NULL_HANDLE);
  vk.vkQueueWaitIdle(context.queue);
  vk.vkDestroyCommandPool(context.device, command_pool, nullptr);
  const auto* bytes = static_cast<const uint8_t*>(copy.mapped);
  return {bytes, bytes + allocation.size};
}

}  // namespace vkpool::test
