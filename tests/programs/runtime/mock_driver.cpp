#include "mock_driver.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

namespace mock {
namespace {

constexpr uint64_t kMB = 1 << 20;
constexpr uint32_t kLocal = 0x1;
constexpr uint32_t kVisible = 0x2;
constexpr uint32_t kMappable = kVisible | 0x4;
constexpr uint32_t kCached = 0x8;
constexpr uint32_t kLazy = 0x10;
constexpr uint32_t kAmd = 0xC0;
constexpr uint64_t kAtom = 128;
/// What other programs use of each heap.
constexpr uint64_t kOthers = 3 * kMB;

struct Memory {
  uint64_t size;
  uint32_t type;
  uint64_t dedicated_to;
  /// The host sees a copy of its own if the memory is not coherent.
  std::byte* on_device;
  std::byte* on_host;
  bool mapped = false;
};

struct Resource {
  VkMemoryRequirements needs;
  bool prefers_dedicated = false;
  uint64_t memory = 0;
  uint64_t offset = 0;
};

struct Driver {
  std::mutex mutex;
  VkPhysicalDeviceType kind = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  uint64_t granularity = 1;
  std::vector<VkMemoryHeap> heaps;
  std::vector<VkMemoryType> types;
  uint32_t optimal_types = 0;
  std::array<uint64_t, VK_MAX_MEMORY_HEAPS> usage{};
  std::map<uint64_t, Memory> memories;
  std::map<uint64_t, Resource> resources;
  uint64_t others = 0;
  uint64_t last_handle = 0;
  uint64_t calls_to_failure = 0;
  VkResult failure = VK_SUCCESS;
  bool has_failed = false;
  LastAllocation last;
} driver;

thread_local bool running = false;

class Call {
 public:
  Call() { running = true; }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { running = false; }

  static bool fails() {
    if (driver.calls_to_failure == 0 || --driver.calls_to_failure > 0) return false;
    return driver.has_failed = true;
  }

 private:
  std::lock_guard<std::mutex> lock_{driver.mutex};
};

template <typename Handle>
uint64_t number(Handle handle) {
  return reinterpret_cast<uint64_t>(handle);
}

template <typename Handle>
uint64_t make_handle(Handle* handle) {
  *handle = reinterpret_cast<Handle>(++driver.last_handle);  // NOLINT(performance-no-int-to-ptr)
  return driver.last_handle;
}

template <typename Map, typename Handle>
auto& find(Map& objects, Handle handle) {
  MOCK_EXPECT(objects.contains(number(handle)));
  return objects.at(number(handle));
}

template <typename Wanted>
Wanted* in_chain(const void* next, VkStructureType type) {
  const auto* link = static_cast<const VkBaseInStructure*>(next);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<Wanted*>(const_cast<VkBaseInStructure*>(link));
}

uint32_t types_without(uint32_t flags) {
  uint32_t bits = 0;
  for (size_t type = 0; type < driver.types.size(); ++type)
    bits |= (driver.types[type].propertyFlags & flags) == 0 ? 1U << type : 0;
  return bits;
}

void get_properties(VkPhysicalDevice /*device*/, VkPhysicalDeviceProperties* properties) {
  *properties = {.apiVersion = VK_API_VERSION_1_2, .deviceType = driver.kind, .deviceName = "mock"};
  properties->limits.maxMemoryAllocationCount = 4096;
  properties->limits.bufferImageGranularity = driver.granularity;
  properties->limits.nonCoherentAtomSize = kAtom;
  properties->limits.minStorageBufferOffsetAlignment = 16;
  properties->limits.maxStorageBufferRange = UINT32_MAX;
}

void get_memory(VkPhysicalDevice /*device*/, VkPhysicalDeviceMemoryProperties* memory) {
  *memory = {.memoryTypeCount = static_cast<uint32_t>(driver.types.size()),
             .memoryHeapCount = static_cast<uint32_t>(driver.heaps.size())};
  std::ranges::copy(driver.types, memory->memoryTypes);
  std::ranges::copy(driver.heaps, memory->memoryHeaps);
}

void get_memory2(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties2* memory) {
  const Call call;
  get_memory(device, &memory->memoryProperties);
  auto* budget = in_chain<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(
      memory->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
  for (size_t heap = 0; budget != nullptr && heap < driver.heaps.size(); ++heap) {
    budget->heapBudget[heap] = driver.heaps[heap].size / 2;
    budget->heapUsage[heap] = driver.usage.at(heap) + kOthers;
  }
}

VkResult allocate_memory(VkDevice /*device*/, const VkMemoryAllocateInfo* info,
                         const VkAllocationCallbacks* /*host*/, VkDeviceMemory* memory) {
  const Call call;
  if (Call::fails()) return driver.failure;
  const VkMemoryType& type = driver.types.at(info->memoryTypeIndex);
  MOCK_EXPECT(info->allocationSize > 0 &&
              info->allocationSize <= driver.heaps[type.heapIndex].size);
  if (driver.usage.at(type.heapIndex) + info->allocationSize > driver.heaps[type.heapIndex].size)
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  driver.usage.at(type.heapIndex) += info->allocationSize;
  const auto* dedicated = in_chain<VkMemoryDedicatedAllocateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO);
  const auto* priority = in_chain<VkMemoryPriorityAllocateInfoEXT>(
      info->pNext, VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT);
  const auto* exported = in_chain<VkExportMemoryAllocateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO);
  const uint64_t owner =
      dedicated != nullptr ? number(dedicated->buffer) | number(dedicated->image) : 0;
  MOCK_EXPECT(owner == 0 || driver.resources.at(owner).needs.size == info->allocationSize);
  driver.last = {owner != 0,
                 in_chain<VkMemoryAllocateFlagsInfo>(
                     info->pNext, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO) != nullptr,
                 priority != nullptr ? priority->priority : -1,
                 exported != nullptr ? exported->handleTypes : 0};
  const auto bytes = [&] { return static_cast<std::byte*>(std::malloc(info->allocationSize)); };
  std::byte* on_device = bytes();
  driver.memories[make_handle(memory)] = {
      info->allocationSize, info->memoryTypeIndex, owner, on_device,
      (type.propertyFlags & kMappable) == kVisible ? bytes() : on_device};
  return VK_SUCCESS;
}

void free_memory(VkDevice /*device*/, VkDeviceMemory handle,
                 const VkAllocationCallbacks* /*host*/) {
  const Call call;
  const Memory& memory = find(driver.memories, handle);
  driver.usage.at(driver.types[memory.type].heapIndex) -= memory.size;
  if (memory.on_host != memory.on_device) std::free(memory.on_host);
  std::free(memory.on_device);
  driver.memories.erase(number(handle));
}

VkResult map_memory(VkDevice /*device*/, VkDeviceMemory handle, VkDeviceSize offset,
                    VkDeviceSize /*size*/, VkMemoryMapFlags /*flags*/, void** data) {
  const Call call;
  if (Call::fails()) return driver.failure;
  Memory& memory = find(driver.memories, handle);
  MOCK_EXPECT(!memory.mapped && (driver.types[memory.type].propertyFlags & kVisible) != 0);
  memory.mapped = true;
  *data = memory.on_host + offset;
  return VK_SUCCESS;
}

void unmap_memory(VkDevice /*device*/, VkDeviceMemory handle) {
  const Call call;
  MOCK_EXPECT(std::exchange(find(driver.memories, handle).mapped, false));
}

template <bool ToDevice>
VkResult synchronise(VkDevice /*device*/, uint32_t count, const VkMappedMemoryRange* ranges) {
  const Call call;
  if (Call::fails()) return driver.failure;
  for (const VkMappedMemoryRange* range = ranges; range != ranges + count; ++range) {
    const Memory& memory = find(driver.memories, range->memory);
    const uint64_t size = range->size == VK_WHOLE_SIZE ? memory.size - range->offset : range->size;
    MOCK_EXPECT(memory.mapped && range->offset % kAtom == 0 && range->offset + size <= memory.size);
    MOCK_EXPECT(size % kAtom == 0 || range->offset + size == memory.size);
    std::memmove((ToDevice ? memory.on_device : memory.on_host) + range->offset,
                 (ToDevice ? memory.on_host : memory.on_device) + range->offset, size);
  }
  return VK_SUCCESS;
}

VkResult create_buffer(VkDevice /*device*/, const VkBufferCreateInfo* info,
                       const VkAllocationCallbacks* /*host*/, VkBuffer* buffer) {
  const Call call;
  if (Call::fails()) return driver.failure;
  const uint64_t alignment = (info->usage & VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT) != 0 ? 256 : 16;
  driver.resources[make_handle(buffer)] = {
      {(info->size + 15) / 16 * 16, alignment, types_without(kLazy)}};
  return VK_SUCCESS;
}

VkResult create_image(VkDevice /*device*/, const VkImageCreateInfo* info,
                      const VkAllocationCallbacks* /*host*/, VkImage* image) {
  const Call call;
  if (Call::fails()) return driver.failure;
  const uint64_t size = (uint64_t{4} * info->extent.width * info->extent.height + 511) / 512 * 512;
  uint32_t types =
      info->tiling == VK_IMAGE_TILING_OPTIMAL ? driver.optimal_types : types_without(kLazy);
  if ((info->usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT) == 0) types &= types_without(kLazy);
  driver.resources[make_handle(image)] = {
      {size, 512, types}, (info->usage & VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT) != 0 && size > kMB};
  return VK_SUCCESS;
}

template <typename Handle>
void destroy_resource(VkDevice /*device*/, Handle handle, const VkAllocationCallbacks* /*host*/) {
  const Call call;
  MOCK_EXPECT(handle == VK_NULL_HANDLE || driver.resources.erase(number(handle)) == 1);
}

template <typename Handle>
void get_needs(VkDevice /*device*/, Handle handle, VkMemoryRequirements* needs) {
  const Call call;
  *needs = find(driver.resources, handle).needs;
}

template <typename Info, auto Handle>
void get_needs2(VkDevice /*device*/, const Info* info, VkMemoryRequirements2* needs) {
  const Call call;
  const Resource& resource = find(driver.resources, info->*Handle);
  needs->memoryRequirements = resource.needs;
  if (auto* dedicated = in_chain<VkMemoryDedicatedRequirements>(
          needs->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS))
    dedicated->prefersDedicatedAllocation = resource.prefers_dedicated ? VK_TRUE : VK_FALSE;
}

template <typename Handle>
VkResult bind(VkDevice /*device*/, Handle handle, VkDeviceMemory to, VkDeviceSize offset) {
  const Call call;
  if (Call::fails()) return driver.failure;
  Resource& resource = find(driver.resources, handle);
  const Memory& memory = find(driver.memories, to);
  MOCK_EXPECT(resource.memory == 0 && (resource.needs.memoryTypeBits >> memory.type & 1) != 0);
  MOCK_EXPECT(offset % resource.needs.alignment == 0 &&
              offset + resource.needs.size <= memory.size);
  MOCK_EXPECT(memory.dedicated_to == 0 || memory.dedicated_to == number(handle));
  resource.memory = number(to);
  resource.offset = offset;
  return VK_SUCCESS;
}

template <typename Info, auto Handle>
VkResult bind2(VkDevice device, uint32_t /*count*/, const Info* info) {
  return bind(device, info->*Handle, info->memory, info->memoryOffset);
}

/// Stands in for the functions that fills use. Commands do nothing, and work ends at once.
template <typename Function>
struct Stub;

template <typename Result, typename... Args>
struct Stub<Result (*)(Args...)> {
  static Result succeed(Args... /*args*/) {
    const Call call;
    if constexpr (std::is_same_v<Result, VkResult>)
      return Call::fails() ? driver.failure : VK_SUCCESS;
  }
  static Result hand_out(Args... args) {
    const Call call;
    if (Call::fails()) return driver.failure;
    make_handle(std::get<sizeof...(Args) - 1>(std::tuple(args...)));
    return VK_SUCCESS;
  }
  static Result create(Args... args) {
    const Result result = hand_out(args...);
    const Call call;
    driver.others += result == VK_SUCCESS ? 1 : 0;
    return result;
  }
  static void destroy(Args... args) {
    const Call call;
    driver.others -= std::get<1>(std::tuple(args...)) != VK_NULL_HANDLE ? 1 : 0;
  }
};

void get_families(VkPhysicalDevice /*device*/, uint32_t* count, VkQueueFamilyProperties* families) {
  *count = 1;
  if (families != nullptr) *families = {VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT, 1};
}

VkResult get_image_format(VkPhysicalDevice /*device*/,
                          const VkPhysicalDeviceImageFormatInfo2* /*info*/,
                          VkImageFormatProperties2* answer) {
  answer->imageFormatProperties = {{16384, 16384, 1}, 15, 2048, VK_SAMPLE_COUNT_1_BIT, 4096 * kMB};
  return VK_SUCCESS;
}

struct Entry {
  std::string_view name;
  PFN_vkVoidFunction function;
};

#define ENTRY(name, ...) \
  Entry { #name, reinterpret_cast < PFN_vkVoidFunction>(static_cast <PFN_##name>(__VA_ARGS__)) }
#define STUB(name, how) ENTRY(name, Stub<PFN_##name>::how)
#define OBJECT(name) STUB(vkCreate##name, create), STUB(vkDestroy##name, destroy)
const std::array kEntries{
    ENTRY(vkGetDeviceProcAddr, get_device_proc_addr),
    ENTRY(vkGetPhysicalDeviceProperties, get_properties),
    ENTRY(vkGetPhysicalDeviceProperties2,
          [](VkPhysicalDevice device, VkPhysicalDeviceProperties2* all) {
            get_properties(device, &all->properties);
          }),
    ENTRY(vkGetPhysicalDeviceMemoryProperties, get_memory),
    ENTRY(vkGetPhysicalDeviceMemoryProperties2, get_memory2),
    ENTRY(vkGetPhysicalDeviceQueueFamilyProperties, get_families),
    ENTRY(vkGetPhysicalDeviceImageFormatProperties2, get_image_format),
    ENTRY(vkAllocateMemory, allocate_memory),
    ENTRY(vkFreeMemory, free_memory),
    ENTRY(vkMapMemory, map_memory),
    ENTRY(vkUnmapMemory, unmap_memory),
    ENTRY(vkFlushMappedMemoryRanges, synchronise<true>),
    ENTRY(vkInvalidateMappedMemoryRanges, synchronise<false>),
    ENTRY(vkCreateBuffer, create_buffer),
    ENTRY(vkCreateImage, create_image),
    ENTRY(vkDestroyBuffer, destroy_resource<VkBuffer>),
    ENTRY(vkDestroyImage, destroy_resource<VkImage>),
    ENTRY(vkGetBufferMemoryRequirements, get_needs<VkBuffer>),
    ENTRY(vkGetImageMemoryRequirements, get_needs<VkImage>),
    ENTRY(vkGetBufferMemoryRequirements2,
          get_needs2<VkBufferMemoryRequirementsInfo2, &VkBufferMemoryRequirementsInfo2::buffer>),
    ENTRY(vkGetImageMemoryRequirements2,
          get_needs2<VkImageMemoryRequirementsInfo2, &VkImageMemoryRequirementsInfo2::image>),
    ENTRY(vkBindBufferMemory, bind<VkBuffer>),
    ENTRY(vkBindImageMemory, bind<VkImage>),
    ENTRY(vkBindBufferMemory2, bind2<VkBindBufferMemoryInfo, &VkBindBufferMemoryInfo::buffer>),
    ENTRY(vkBindImageMemory2, bind2<VkBindImageMemoryInfo, &VkBindImageMemoryInfo::image>),
    ENTRY(vkGetBufferDeviceAddress,
          [](VkDevice, const VkBufferDeviceAddressInfo* info) -> VkDeviceAddress {
            return number(info->buffer) << 32;
          }),
    OBJECT(CommandPool),
    OBJECT(DescriptorPool),
    OBJECT(DescriptorSetLayout),
    OBJECT(Fence),
    OBJECT(PipelineLayout),
    OBJECT(ShaderModule),
    STUB(vkCreateComputePipelines, create),
    STUB(vkDestroyPipeline, destroy),
    STUB(vkAllocateCommandBuffers, hand_out),
    STUB(vkAllocateDescriptorSets, hand_out),
    STUB(vkBeginCommandBuffer, succeed),
    STUB(vkEndCommandBuffer, succeed),
    STUB(vkCmdBindDescriptorSets, succeed),
    STUB(vkCmdBindPipeline, succeed),
    STUB(vkCmdClearColorImage, succeed),
    STUB(vkCmdCopyBuffer, succeed),
    STUB(vkCmdDispatch, succeed),
    STUB(vkCmdFillBuffer, succeed),
    STUB(vkCmdPipelineBarrier, succeed),
    STUB(vkCmdPushConstants, succeed),
    STUB(vkGetFenceStatus, succeed),
    STUB(vkQueueSubmit, succeed),
    STUB(vkResetCommandPool, succeed),
    STUB(vkResetDescriptorPool, succeed),
    STUB(vkResetFences, succeed),
    STUB(vkUpdateDescriptorSets, succeed),
    STUB(vkWaitForFences, succeed),
};

}  // namespace

void become(std::string_view name) {
  if (name == "discrete") {
    driver.granularity = 1024;
    driver.heaps = {{8192 * kMB, kLocal}, {16384 * kMB}, {256 * kMB, kLocal}};
    driver.types = {
        {0, 1}, {kLocal, 0}, {kMappable, 1}, {kMappable | kCached, 1}, {kLocal | kMappable, 2}};
    driver.optimal_types = 0b11;
  } else if (name == "amd") {
    driver.heaps = {{16384 * kMB, kLocal}, {16384 * kMB}};
    driver.types = {{kLocal, 0},
                    {kMappable, 1},
                    {kLocal | kMappable, 0},
                    {kMappable | kCached, 1},
                    {kLocal | kAmd, 0},
                    {kMappable | kAmd, 1},
                    {kLocal | kMappable | kAmd, 0},
                    {kMappable | kCached | kAmd, 1}};
    driver.optimal_types = 0xFF;
  } else {
    MOCK_EXPECT(name == "phone");
    driver.kind = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    driver.granularity = 4096;
    driver.heaps = {{4096 * kMB, kLocal}};
    driver.types = {{kLocal, 0},
                    {kLocal | kMappable, 0},
                    {kLocal | kVisible | kCached, 0},
                    {kLocal | kLazy, 0}};
    driver.optimal_types = 0b1111;
  }
}

PFN_vkVoidFunction get_instance_proc_addr(VkInstance /*instance*/, const char* name) {
  std::string_view plain = name;
  if (plain.ends_with("KHR")) plain.remove_suffix(3);
  const auto* entry = std::ranges::find(kEntries, plain, &Entry::name);
  return entry != kEntries.end() ? entry->function : nullptr;
}

PFN_vkVoidFunction get_device_proc_addr(VkDevice /*device*/, const char* name) {
  return get_instance_proc_addr(nullptr, name);
}

std::byte* contents_of(VkBuffer buffer) {
  const Call call;
  const Resource& resource = find(driver.resources, buffer);
  return driver.memories.at(resource.memory).on_device + resource.offset;
}

void fail_call(uint64_t number, VkResult result) {
  driver.calls_to_failure = number;
  driver.failure = result;
  driver.has_failed = false;
}

bool has_failed() { return driver.has_failed; }
uint64_t live_objects() { return driver.memories.size() + driver.resources.size() + driver.others; }
bool is_running() { return running; }
LastAllocation last_allocation() { return driver.last; }

void violated(const std::string& rule) {
  std::fflush(stdout);
  std::fprintf(stderr, "violated: %s\n", rule.c_str());
  std::_Exit(1);
}

}  // namespace mock
