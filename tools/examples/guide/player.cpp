// The program of docs/guide.md. It uploads video frames as a player would, but has no window.
// It has one mistake in how it uses memory, which the guide finds and fixes.

#include <vulkan/vulkan.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int kFrames = 60;
constexpr VkDeviceSize kFrameBytes = VkDeviceSize{1024} * 1024 * 4;

VkInstance instance;
VkPhysicalDevice gpu;
VkDevice device;
VkQueue queue;
VkCommandPool command_pool;

struct Buffer {
  VkBuffer handle;
  VkDeviceMemory memory;
};

// Buffers that the program is done with, but that the device may still be reading.
std::vector<Buffer> retired;

void check(VkResult result) {
  if (result >= VK_SUCCESS) return;
  std::fprintf(stderr, "player: a Vulkan call failed with %d\n", result);
  std::exit(1);
}

template <class Info>
Info info(VkStructureType type) {
  Info value{};
  value.sType = type;
  return value;
}

// Takes the first device and its first queue family, whose index is 0.
void open_device() {
  const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  auto instance_info = info<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  instance_info.enabledExtensionCount = 1;
  instance_info.ppEnabledExtensionNames = &extension;
  check(vkCreateInstance(&instance_info, nullptr, &instance));
  uint32_t count = 1;
  check(vkEnumeratePhysicalDevices(instance, &count, &gpu));
  if (count == 0) check(VK_ERROR_INITIALIZATION_FAILED);

  const float priority = 1;
  auto queue_info = info<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queue_info.queueCount = 1;
  queue_info.pQueuePriorities = &priority;
  auto device_info = info<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  device_info.queueCreateInfoCount = 1;
  device_info.pQueueCreateInfos = &queue_info;
  check(vkCreateDevice(gpu, &device_info, nullptr, &device));
  vkGetDeviceQueue(device, 0, 0, &queue);

  auto pool_info = info<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
  check(vkCreateCommandPool(device, &pool_info, nullptr, &command_pool));
}

uint32_t find_memory_type(uint32_t allowed, VkMemoryPropertyFlags flags) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(gpu, &memory);
  for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    if ((allowed >> type & 1) != 0 && (memory.memoryTypes[type].propertyFlags & flags) == flags)
      return type;
  }
  std::abort();  // Vulkan promises every buffer a type with the flags that this program asks for.
}

Buffer create_buffer(const char* name, VkBufferUsageFlags usage, VkMemoryPropertyFlags flags) {
  Buffer buffer{};
  auto buffer_info = info<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  buffer_info.size = kFrameBytes;
  buffer_info.usage = usage;
  check(vkCreateBuffer(device, &buffer_info, nullptr, &buffer.handle));

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, buffer.handle, &needs);
  auto memory_info = info<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
  memory_info.allocationSize = needs.size;
  memory_info.memoryTypeIndex = find_memory_type(needs.memoryTypeBits, flags);
  check(vkAllocateMemory(device, &memory_info, nullptr, &buffer.memory));
  check(vkBindBufferMemory(device, buffer.handle, buffer.memory, 0));

  // Debuggers and profilers show this name.
  auto label =
      info<VkDebugUtilsObjectNameInfoEXT>(VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT);
  label.objectType = VK_OBJECT_TYPE_BUFFER;
  label.objectHandle = reinterpret_cast<uint64_t>(buffer.handle);
  label.pObjectName = name;
  const auto set_name = vkGetInstanceProcAddr(instance, "vkSetDebugUtilsObjectNameEXT");
  check(reinterpret_cast<PFN_vkSetDebugUtilsObjectNameEXT>(set_name)(device, &label));
  return buffer;
}

void destroy_retired() {
  for (const Buffer& buffer : retired) {
    vkDestroyBuffer(device, buffer.handle, nullptr);
    vkFreeMemory(device, buffer.memory, nullptr);
  }
  retired.clear();
}

void upload_frame(int frame, VkCommandBuffer commands, const Buffer& picture) {
  const Buffer staging =
      create_buffer("staging", VK_BUFFER_USAGE_TRANSFER_SRC_BIT,
                    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  void* pixels = nullptr;
  check(vkMapMemory(device, staging.memory, 0, kFrameBytes, 0, &pixels));
  std::memset(pixels, frame, kFrameBytes);  // A real player would decode here.

  auto begin = info<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
  check(vkResetCommandPool(device, command_pool, 0));
  check(vkBeginCommandBuffer(commands, &begin));
  const VkBufferCopy region{0, 0, kFrameBytes};
  vkCmdCopyBuffer(commands, staging.handle, picture.handle, 1, &region);
  check(vkEndCommandBuffer(commands));
  auto submit = info<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
  submit.commandBufferCount = 1;
  submit.pCommandBuffers = &commands;
  check(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
  retired.push_back(staging);
}

int main() {
  open_device();
  auto wanted = info<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
  wanted.commandPool = command_pool;
  wanted.commandBufferCount = 1;
  VkCommandBuffer commands = VK_NULL_HANDLE;
  check(vkAllocateCommandBuffers(device, &wanted, &commands));
  const Buffer picture = create_buffer("picture", VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                       VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);

  for (int frame = 0; frame < kFrames; ++frame) {
    upload_frame(frame, commands, picture);
    check(vkQueueWaitIdle(queue));
  }

  retired.push_back(picture);
  destroy_retired();
  vkDestroyCommandPool(device, command_pool, nullptr);
  vkDestroyDevice(device, nullptr);
  vkDestroyInstance(instance, nullptr);
  std::printf("played %d frames\n", kFrames);
}
