// VMA's functions for the allocator as a whole.

#include <cstdlib>

#include "core/text.h"
#include "core/units.h"
#include "core/vulkan_flags.h"
#include "policy/registry.h"
#include "system/environment.h"
#include "vma/functions.h"
#include "vma/objects.h"

namespace vkpool::vma {
namespace {

/// Many programs end without destroying their allocator, and its trace must still be whole.
class OpenRecordings {
 public:
  static OpenRecordings& get() {
    // It is never destroyed, because a global's destructor may destroy an allocator after it.
    static OpenRecordings& only = *new OpenRecordings;
    return only;
  }

  /// The second allocator of a process records to NAME-2.json.
  std::string next_path(const std::string& path) {
    const std::lock_guard lock(mutex_);
    const size_t dot = std::min(path.rfind('.'), path.size());
    return ++made_ == 1 ? path
                        : fmt::format("{}-{}{}", path.substr(0, dot), made_, path.substr(dot));
  }

  void add(Allocator& allocator) {
    const std::lock_guard lock(mutex_);
    open_.push_back(&allocator);
  }

  /// Null ends them all.
  void end(Allocator* which) noexcept {
    const std::lock_guard lock(mutex_);
    std::erase_if(open_, [&](Allocator* each) {
      if (which != nullptr && each != which) return false;
      result_of([&] { each->end_recording(); });
      return true;
    });
  }

 private:
  OpenRecordings() {
    std::atexit([] { get().end(nullptr); });
  }

  std::mutex mutex_;
  std::vector<Allocator*> open_;
  int made_ = 0;
};

std::string variable(const char* name) { return std::string(trim(environment(name).value_or(""))); }

void choose_policy_and_trace(AllocatorOptions& options) {
  std::string policy = variable("VKPOOL_POLICY");
  if (policy.empty()) policy = "adaptive";
  try {
    options.choose_policy(policy);
  } catch (const InputError& error) {
    fail("VKPOOL_POLICY: {}", error.what());
  }
  if (needs_sparse_binding(policy))
    say_once(
        fmt::format("VKPOOL_POLICY: {} cannot bind a program's own buffers, so it runs as adaptive",
                    quote(policy)));
  // Nobody has proved a plugin right.
  options.check = plugin_settings(policy).has_value();
  options.source = fmt::format("{} with {}", source_word::kVmaDropIn, policy);
  if (const std::string path = variable("VKPOOL_RECORD"); !path.empty())
    options.record = OpenRecordings::get().next_path(path);
}

HeapOptions heap_options(VmaAllocator_T& allocator, const VmaAllocatorCreateInfo& info) {
  VkPhysicalDeviceMemoryProperties& memory = allocator.memory;
  HeapOptions heaps{
      .has_budgets = (info.flags & VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT) != 0,
      .has_priorities = (info.flags & VMA_ALLOCATOR_CREATE_EXT_MEMORY_PRIORITY_BIT) != 0,
      .overcommits = true};
  if (info.pHeapSizeLimit != nullptr)
    heaps.limits.assign(info.pHeapSizeLimit, info.pHeapSizeLimit + memory.memoryHeapCount);
  for (size_t heap = 0; heap < heaps.limits.size(); ++heap)
    memory.memoryHeaps[heap].size = std::min(memory.memoryHeaps[heap].size, heaps.limits[heap]);
  if (const auto* types = info.pTypeExternalMemoryHandleTypes)
    heaps.export_types.assign(types, types + memory.memoryTypeCount);
  if (info.pDeviceMemoryCallbacks == nullptr) return heaps;
  const auto telling = [&](auto callback) {
    return [callback, &allocator,
            data = info.pDeviceMemoryCallbacks->pUserData](const DeviceMemory& block) {
      if (callback != nullptr) callback(&allocator, block.type, block.handle, block.size, data);
    };
  };
  heaps.after_allocate = telling(info.pDeviceMemoryCallbacks->pfnAllocate);
  heaps.before_free = telling(info.pDeviceMemoryCallbacks->pfnFree);
  return heaps;
}

std::unique_ptr<VmaAllocator_T> make_allocator(const VmaAllocatorCreateInfo& info) {
  auto allocator = std::make_unique<VmaAllocator_T>();
  const FunctionLoader functions = functions_for(info);
  const InstanceCalls calls(functions);
  allocator->handles = {info.instance, info.physicalDevice, info.device};
  calls.properties(info.physicalDevice, &allocator->properties);
  calls.memory(info.physicalDevice, &allocator->memory);
  allocator->large_block_size =
      info.preferredLargeHeapBlockSize != 0 ? info.preferredLargeHeapBlockSize : 256 * kMB;
  allocator->can_dedicate = info.vulkanApiVersion >= VK_API_VERSION_1_1 ||
                            (info.flags & VMA_ALLOCATOR_CREATE_KHR_DEDICATED_ALLOCATION_BIT) != 0;
  const bool has_amd_types =
      (info.flags & VMA_ALLOCATOR_CREATE_AMD_DEVICE_COHERENT_MEMORY_BIT) != 0;
  for (uint32_t type = 0; type < allocator->memory.memoryTypeCount; ++type) {
    if (has_amd_types || (flags_of(*allocator, type) & memory_flag::kDeviceCoherent) == 0)
      allocator->usable_types |= 1U << type;
  }

  const VulkanContext context{
      .instance = info.instance,
      .physical_device = info.physicalDevice,
      .device = info.device,
      .api_version = std::max<uint32_t>(info.vulkanApiVersion, VK_API_VERSION_1_0),
      .callbacks = info.pAllocationCallbacks,
      .buffer_device_address = (info.flags & VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT) != 0};
  AllocatorOptions options{.host = {.context = context, .functions = functions},
                           .heaps = heap_options(*allocator, info)};
  options.clears_by_itself = true;
  choose_policy_and_trace(options);
  allocator->core.emplace(options);
  if (allocator->core->records()) OpenRecordings::get().add(*allocator->core);
  return allocator;
}

}  // namespace
}  // namespace vkpool::vma

using namespace vkpool::vma;

VkResult vmaCreateAllocator(const VmaAllocatorCreateInfo* info, VmaAllocator* allocator) {
  *allocator = nullptr;
  return result_of([&] { *allocator = make_allocator(*info).release(); });
}

void vmaDestroyAllocator(VmaAllocator allocator) {
  if (allocator == nullptr) return;
  if (allocator->core->records()) OpenRecordings::get().end(&*allocator->core);
  bool has_leaks = !allocator->pools.empty();
  for (uint32_t heap = 0; heap < allocator->memory.memoryHeapCount; ++heap)
    has_leaks = has_leaks || allocator->core->heap_statistics(heap).requests > 0;
  if (has_leaks)
    say_once("the allocator was destroyed before all of its allocations and pools were");
  delete allocator;
}

void vmaGetAllocatorInfo(VmaAllocator allocator, VmaAllocatorInfo* info) {
  *info = allocator->handles;
}

void vmaGetPhysicalDeviceProperties(VmaAllocator allocator,
                                    const VkPhysicalDeviceProperties** properties) {
  *properties = &allocator->properties;
}

void vmaGetMemoryProperties(VmaAllocator allocator,
                            const VkPhysicalDeviceMemoryProperties** properties) {
  *properties = &allocator->memory;
}

void vmaGetMemoryTypeProperties(VmaAllocator allocator, uint32_t type,
                                VkMemoryPropertyFlags* flags) {
  *flags = flags_of(*allocator, type);
}

void vmaSetCurrentFrameIndex(VmaAllocator allocator, uint32_t frame) {
  if (allocator->frame.exchange(frame) == frame) return allocator->core->ask_for_budgets();
  result_of([&] { allocator->core->mark(fmt::format("frame {}", frame)); });
}

void vmaGetHeapBudgets(VmaAllocator allocator, VmaBudget* budgets) {
  for (uint32_t heap = 0; heap < allocator->memory.memoryHeapCount; ++heap) {
    const vkpool::HeapStatistics counts = allocator->core->heap_statistics(heap);
    budgets[heap] = {{static_cast<uint32_t>(counts.blocks),
                      static_cast<uint32_t>(counts.requests + allocator->pooled_count[heap]),
                      counts.block_bytes, counts.request_bytes + allocator->pooled_bytes[heap]},
                     counts.usage,
                     counts.budget};
  }
}

VkResult vmaCheckCorruption(VmaAllocator /*allocator*/, uint32_t /*type_bits*/) {
  say_once("corruption cannot be checked, because allocations have no margins");
  return VK_ERROR_FEATURE_NOT_PRESENT;
}

VkResult vmaCheckPoolCorruption(VmaAllocator allocator, VmaPool /*pool*/) {
  return vmaCheckCorruption(allocator, 0);
}
