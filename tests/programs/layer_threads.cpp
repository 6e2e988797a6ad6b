// Many threads and two devices on the layer, over a mock driver that gives a destroyed handle to
// the very next caller. See check-threads.

#include <vulkan/vk_layer.h>

#include <array>
#include <atomic>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr uint64_t kThreads = 8;

/// A dispatchable handle starts with a pointer to its dispatch table.
struct Dispatchable {
  const void* table = this;
};

Dispatchable instance_object;
std::array<Dispatchable, 2> device_objects;
size_t devices_made = 0;
// Relaxed, so that the mock orders nothing for the layer.
std::array<std::atomic<bool>, 4 * kThreads> handles_in_use;

template <typename Info, typename Handle>
VkResult make(VkDevice /*device*/, const Info* /*info*/, const VkAllocationCallbacks* /*callbacks*/,
              Handle* handle) {
  for (size_t slot = 0;; slot = (slot + 1) % handles_in_use.size()) {
    if (handles_in_use[slot].exchange(true, std::memory_order_relaxed)) continue;
    *handle = reinterpret_cast<Handle>(&handles_in_use[slot]);
    return VK_SUCCESS;
  }
}

template <typename Handle>
void unmake(VkDevice /*device*/, Handle handle, const VkAllocationCallbacks* /*callbacks*/) {
  reinterpret_cast<std::atomic<bool>*>(handle)->store(false, std::memory_order_relaxed);
  std::this_thread::yield();
}

template <typename Command>
PFN_vkVoidFunction as(Command command) {
  return reinterpret_cast<PFN_vkVoidFunction>(command);
}

PFN_vkVoidFunction mock_command(const std::string& name) {
  static const std::map<std::string, PFN_vkVoidFunction> commands{
      {"vkCreateInstance", as<PFN_vkCreateInstance>([](auto, auto, VkInstance* made) {
         *made = reinterpret_cast<VkInstance>(&instance_object);
         return VK_SUCCESS;
       })},
      {"vkCreateDevice", as<PFN_vkCreateDevice>([](auto, auto, auto, VkDevice* made) {
         *made = reinterpret_cast<VkDevice>(&device_objects.at(devices_made++));
         return VK_SUCCESS;
       })},
      {"vkEnumeratePhysicalDevices",
       as<PFN_vkEnumeratePhysicalDevices>([](auto, auto, auto) { return VK_ERROR_UNKNOWN; })},
      {"vkGetPhysicalDeviceProperties", as<PFN_vkGetPhysicalDeviceProperties>([](auto, auto) {})},
      {"vkGetPhysicalDeviceMemoryProperties",
       as<PFN_vkGetPhysicalDeviceMemoryProperties>([](auto, auto) {})},
      {"vkGetBufferMemoryRequirements",
       as<PFN_vkGetBufferMemoryRequirements>([](auto, auto, VkMemoryRequirements* needs) {
         *needs = {64, 64, 1};
       })},
      {"vkAllocateMemory", as<PFN_vkAllocateMemory>(make)},
      {"vkFreeMemory", as<PFN_vkFreeMemory>(unmake)},
      {"vkCreateBuffer", as<PFN_vkCreateBuffer>(make)},
      {"vkDestroyBuffer", as<PFN_vkDestroyBuffer>(unmake)},
      {"vkBindBufferMemory",
       as<PFN_vkBindBufferMemory>([](auto, auto, auto, auto) { return VK_SUCCESS; })},
      {"vkQueueSubmit", as<PFN_vkQueueSubmit>([](auto, auto, auto, auto) { return VK_SUCCESS; })},
      {"vkDestroyDevice", as<PFN_vkDestroyDevice>([](auto, auto) {})}};
  return commands.contains(name) ? commands.at(name) : nullptr;
}

VkNegotiateLayerInterface layer{LAYER_NEGOTIATE_INTERFACE_STRUCT, nullptr, 2};
volatile int64_t racing = 0;

#define LAYER_CALL(name, device, ...) \
  reinterpret_cast<PFN_##name>(layer.pfnGetDeviceProcAddr(device, #name))(device, __VA_ARGS__)

void work(VkDevice device, bool planted_race) {
  const VkMemoryAllocateInfo memory_info{.allocationSize = 64};
  const VkBufferCreateInfo buffer_info{.size = 64};
  const auto submit =
      reinterpret_cast<PFN_vkQueueSubmit>(layer.pfnGetDeviceProcAddr(device, "vkQueueSubmit"));
  for (int round = 0; round < 2000; ++round) {
    VkDeviceMemory memory{};
    VkBuffer buffer{};
    LAYER_CALL(vkAllocateMemory, device, &memory_info, nullptr, &memory);
    LAYER_CALL(vkCreateBuffer, device, &buffer_info, nullptr, &buffer);
    LAYER_CALL(vkBindBufferMemory, device, buffer, memory, 0);
    if (planted_race) racing = racing + 1;
    if (round % 100 == 0) submit(reinterpret_cast<VkQueue>(device), 0, nullptr, {});
    LAYER_CALL(vkDestroyBuffer, device, buffer, nullptr);
    LAYER_CALL(vkFreeMemory, device, memory, nullptr);
  }
}

}  // namespace

int main(int argc, char** /*argv*/) {
  vkNegotiateLoaderLayerInterfaceVersion(&layer);
  const PFN_vkGetInstanceProcAddr instance_commands = [](VkInstance, const char* name) {
    return mock_command(name);
  };
  VkLayerInstanceLink instance_link{nullptr, instance_commands};
  VkLayerInstanceCreateInfo instance_chain{
      VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, nullptr, VK_LAYER_LINK_INFO, {&instance_link}};
  const VkInstanceCreateInfo instance_info{.pNext = &instance_chain};
  VkInstance instance{};
  reinterpret_cast<PFN_vkCreateInstance>(layer.pfnGetInstanceProcAddr(nullptr, "vkCreateInstance"))(
      &instance_info, nullptr, &instance);

  std::array<VkDevice, 2> devices{};
  for (VkDevice& device : devices) {
    VkLayerDeviceLink link{nullptr, instance_commands,
                           [](VkDevice, const char* name) { return mock_command(name); }};
    VkLayerDeviceCreateInfo chain{
        VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, nullptr, VK_LAYER_LINK_INFO, {&link}};
    const VkDeviceCreateInfo info{.pNext = &chain};
    reinterpret_cast<PFN_vkCreateDevice>(layer.pfnGetInstanceProcAddr(instance, "vkCreateDevice"))(
        reinterpret_cast<VkPhysicalDevice>(instance), &info, nullptr, &device);
  }
  {
    std::vector<std::jthread> threads;
    for (size_t thread = 0; thread < kThreads; ++thread)
      threads.emplace_back(work, devices.at(thread % 2), argc > 1);
    // The layer's locks may order the others' writes by chance, but never this one.
    if (argc > 1) racing = racing + 1;
  }
  LAYER_CALL(vkDestroyDevice, devices[0], nullptr);
  // The other device is left to the end of the process.
  return layer.pfnGetDeviceProcAddr(devices[1], "vkCreateImage") == nullptr ? 0 : 1;
}
