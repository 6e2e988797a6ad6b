#include "vulkan/adapter.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/error.h"
#include "core/text.h"

namespace vkpool {
namespace {

const char* kind_of(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return "discrete-gpu";
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return "integrated-gpu";
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: return "virtual-gpu";
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return "cpu";
    default: return "other";
  }
}

void read_limits(Adapter& adapter, const VkPhysicalDeviceLimits& limits) {
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceMaintenance4Properties buffers{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, nullptr, kUnlimited};
  VkPhysicalDeviceMaintenance3Properties memory{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, nullptr, 0, kUnlimited};
  if (adapter.api_version >= VK_API_VERSION_1_2 || adapter.offers("VK_KHR_driver_properties")) {
    driver.pNext = std::exchange(memory.pNext, &driver);
  }
  if (adapter.api_version >= VK_API_VERSION_1_3 || adapter.offers("VK_KHR_maintenance4")) {
    buffers.pNext = std::exchange(memory.pNext, &buffers);
  }
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &memory};
  if (adapter.api_version >= VK_API_VERSION_1_1 && adapter.calls.properties2 != nullptr)
    adapter.calls.properties2(adapter.handle, &properties);

  const bool name_is_known = adapter.info.name.starts_with(driver.driverName);
  adapter.info.driver =
      trim(fmt::format("{} {}", name_is_known ? "" : driver.driverName, driver.driverInfo));
  adapter.info.limits = {
      .max_allocation_count = limits.maxMemoryAllocationCount,
      .max_allocation_size = memory.maxMemoryAllocationSize,
      .max_buffer_size = buffers.maxBufferSize,
      .granularity = std::max<uint64_t>(limits.bufferImageGranularity, 1),
      .atom_size = std::max<uint64_t>(limits.nonCoherentAtomSize, 1),
      .storage_offset_alignment = limits.minStorageBufferOffsetAlignment,
  };
}

void read_memory(Adapter& adapter) {
  VkPhysicalDeviceMemoryProperties memory{};
  adapter.calls.memory(adapter.handle, &memory);
  for (uint32_t index = 0; index < memory.memoryHeapCount; ++index) {
    const VkMemoryHeap& heap = memory.memoryHeaps[index];
    adapter.info.heaps.push_back({heap.size, (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0});
  }
  for (uint32_t index = 0; index < memory.memoryTypeCount; ++index) {
    const VkMemoryType& type = memory.memoryTypes[index];
    adapter.info.types.push_back({type.heapIndex, type.propertyFlags});
    constexpr VkMemoryHeapFlags kTileMemory = 0x8;
    if ((type.propertyFlags & VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD) != 0 ||
        (memory.memoryHeaps[type.heapIndex].flags & kTileMemory) != 0)
      adapter.unusable_types |= 1U << index;
  }
}

/// A queue with graphics too is preferred, because only that can clear a depth image.
void choose_queue(Adapter& adapter) {
  const auto families =
      enumerate<VkQueueFamilyProperties>(adapter.calls.queue_families, adapter.handle);
  for (const bool graphics : {true, false}) {
    const VkQueueFlags wanted = VK_QUEUE_COMPUTE_BIT | (graphics ? VK_QUEUE_GRAPHICS_BIT : 0);
    for (uint32_t family = 0; family < families.size(); ++family) {
      if ((families[family].queueFlags & wanted) != wanted) continue;
      adapter.queue_family = family;
      adapter.graphics_queue = graphics;
      return;
    }
  }
  adapter.unusable = "it has no compute queue";
}

/// The family that does the other work is preferred, because then one queue is enough.
void choose_sparse_queue(Adapter& adapter) {
  VkPhysicalDeviceFeatures features{};
  if (adapter.calls.features != nullptr) adapter.calls.features(adapter.handle, &features);
  if (features.sparseBinding == VK_FALSE) return;
  const auto families =
      enumerate<VkQueueFamilyProperties>(adapter.calls.queue_families, adapter.handle);
  for (uint32_t family = 0; family < families.size(); ++family) {
    if ((families[family].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) != 0 &&
        (!adapter.sparse_queue_family || family == adapter.queue_family))
      adapter.sparse_queue_family = family;
  }
}

size_t rank_of(const Adapter& adapter) {
  constexpr std::array<std::string_view, 4> kBestFirst{"discrete-gpu", "integrated-gpu",
                                                       "virtual-gpu", "cpu"};
  if (!adapter.unusable.empty()) return kBestFirst.size() + 1;
  return std::ranges::find(kBestFirst, adapter.info.kind) - kBestFirst.begin();
}

}  // namespace

VkPhysicalDeviceMemoryBudgetPropertiesEXT Adapter::budgets_now() const {
  VkPhysicalDeviceMemoryBudgetPropertiesEXT now{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 properties{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, &now};
  calls.memory2(handle, &properties);
  return now;
}

bool Adapter::offers(std::string_view extension) const {
  return std::ranges::count(extensions, extension) > 0;
}

bool Adapter::matches(std::string_view selector, std::string_view kind) const {
  const std::string& own_kind = info.kind;
  const bool gpu = own_kind == "discrete-gpu" || own_kind == "integrated-gpu";
  if (!kind.empty() && kind != own_kind && !(kind == "gpu" && gpu)) return false;
  // Larger numbers are model numbers, as in vulkan:3060.
  if (!selector.empty() && selector.size() <= 2 &&
      selector.find_first_not_of("0123456789") == std::string_view::npos) {
    return selector == std::to_string(index);
  }
  const std::string name = to_lower(info.name);
  const std::string part = to_lower(selector);
  // Mesa's CPU driver is known as lavapipe, but reports the name of its rasteriser.
  return name.find(part == "lavapipe" ? "llvmpipe" : part) != std::string::npos;
}

Adapter describe_adapter(const InstanceCalls& calls, VkPhysicalDevice handle, uint32_t index,
                         uint32_t instance_version, const std::vector<std::string>& layers) {
  VkPhysicalDeviceProperties properties{};
  calls.properties(handle, &properties);
  Adapter adapter{calls, handle, index, std::min(properties.apiVersion, instance_version)};
  adapter.info.name = properties.deviceName;
  adapter.info.id = "vulkan:" + adapter.info.name;
  adapter.info.kind = kind_of(properties.deviceType);

  adapter.info.integrated = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;

  std::vector<const char*> providers = c_strings(layers);
  providers.push_back(nullptr);
  for (const char* provider : providers) {
    for (const auto& extension :
         enumerate<VkExtensionProperties>(calls.extensions, handle, provider)) {
      adapter.extensions.emplace_back(extension.extensionName);
    }
  }
  read_memory(adapter);
  read_limits(adapter, properties.limits);
  if (adapter.api_version < VK_API_VERSION_1_1) {
    adapter.unusable = "it needs Vulkan 1.1";
  } else {
    choose_queue(adapter);
    choose_sparse_queue(adapter);
  }
  return adapter;
}

const Adapter& select_adapter(const std::vector<Adapter>& adapters, std::string_view selector,
                              std::string_view kind) {
  const Adapter* best = nullptr;
  std::vector<std::string> choices;
  for (const Adapter& adapter : adapters) {
    choices.push_back(fmt::format("vulkan:{} {} ({}{})", adapter.index, quote(adapter.info.name),
                                  adapter.info.kind,
                                  adapter.unusable.empty() ? "" : "; " + adapter.unusable));
    if (adapter.matches(selector, kind) && (best == nullptr || rank_of(adapter) < rank_of(*best))) {
      best = &adapter;
    }
  }
  if (best != nullptr && best->unusable.empty()) return *best;
  fail<DeviceError>("no usable Vulkan device{}{}. There is: {}. Choose one with -d, or use -d sim",
                    kind.empty() ? "" : fmt::format(" of type {}", kind),
                    selector.empty() ? "" : " matches " + quote(selector), join(choices));
}

}  // namespace vkpool
