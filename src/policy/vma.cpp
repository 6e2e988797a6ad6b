// The real Vulkan Memory Allocator, on a stand-in device whose memory comes from the pool's
// backing.

#include "policy/registry.h"

#ifdef VKPOOL_VMA_VERSION
#define VMA_IMPLEMENTATION
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 0
#define VMA_VULKAN_VERSION 1000000
#define VMA_DEDICATED_ALLOCATION 0
#define VMA_STATS_STRING_ENABLED 0
// The ledger enforces these two limits, and names them when it refuses.
#define VMA_DEBUG_DONT_EXCEED_MAX_MEMORY_ALLOCATION_COUNT 0
#define VMA_DEBUG_DONT_EXCEED_HEAP_SIZE_WITH_ALLOCATION_SIZE 0
#include <vk_mem_alloc.h>

#include <bit>

#include "core/error.h"
#include "core/slots.h"
#include "core/suggest.h"
#endif

namespace vkpool {
namespace {

#ifdef VKPOOL_VMA_VERSION

/// No structure of VMA's needs more.
constexpr size_t kHostAlignment = alignof(std::max_align_t);

class Vma final : public Policy {
 public:
  Vma(Backing& backing, const Options& options) : backing_(backing) {
    if (options.text("strategy") == "min_memory")
      flags_ |= VMA_ALLOCATION_CREATE_STRATEGY_MIN_MEMORY_BIT;
    if (options.text("strategy") == "min_time")
      flags_ |= VMA_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT;
    if (options.text("strategy") == "min_offset")
      flags_ |= VMA_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT;
    const VmaVulkanFunctions functions = stand_ins();
    // VMA does not check what malloc gives it.
    const VkAllocationCallbacks host{
        .pfnAllocation =
            [](void*, size_t size, [[maybe_unused]] size_t alignment, VkSystemAllocationScope) {
              assert(alignment <= kHostAlignment);
              return ::operator new (size, std::align_val_t{kHostAlignment});
            },
        .pfnFree =
            [](void*, void* memory) {
              ::operator delete (memory, std::align_val_t{kHostAlignment});
            }};
    const VmaAllocatorCreateInfo info{.flags = VMA_ALLOCATOR_CREATE_EXTERNALLY_SYNCHRONIZED_BIT,
                                      .physicalDevice = reinterpret_cast<VkPhysicalDevice>(this),
                                      .device = reinterpret_cast<VkDevice>(this),
                                      .preferredLargeHeapBlockSize = options.size("block"),
                                      .pAllocationCallbacks = &host,
                                      .pVulkanFunctions = &functions,
                                      .instance = reinterpret_cast<VkInstance>(this)};
    if (vmaCreateAllocator(&info, &allocator_) != VK_SUCCESS) throw std::bad_alloc();
  }
  Vma(const Vma&) = delete;
  Vma& operator=(const Vma&) = delete;
  ~Vma() override {
    closing_ = true;
    for (uint32_t slot = 0; slot < live_.extent(); ++slot) vmaFreeMemory(allocator_, live_[slot]);
    vmaDestroyAllocator(allocator_);
  }

  // This goes through a buffer or an image, because VMA needs the resource's kind for granularity.
  std::optional<Placement> allocate(const Request& request) override {
    // VMA 3.3.0 can move an image up to a page that it has not checked. So images get whole pages
    // here, which VMA itself arranges only up to a granularity of 256.
    const uint64_t page =
        request.optimal_image && !request.separate ? backing_.limits().granularity : 1;
    needs_ = {align_up(request.size, page), std::max(request.alignment, page), 1};
    separate_ = request.separate;
    VmaAllocationCreateInfo wishes{.flags = flags_, .usage = VMA_MEMORY_USAGE_AUTO};
    if (request.separate) wishes.flags |= VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    // VMA keeps what is mapped and what is not in different blocks, where it can.
    if (request.host_access)
      wishes.flags |=
          VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT | VMA_ALLOCATION_CREATE_MAPPED_BIT;
    const VkBufferCreateInfo buffer_info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                         .size = request.size,
                                         .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    const VkImageCreateInfo image_info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                       .extent = {1, 1, 1},
                                       .mipLevels = 1,
                                       .arrayLayers = 1,
                                       .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    VkBuffer buffer{};
    VkImage image{};
    VmaAllocation allocation{};
    VmaAllocationInfo place{};
    const VkResult result =
        request.optimal_image
            ? vmaCreateImage(allocator_, &image_info, &wishes, &image, &allocation, &place)
            : vmaCreateBuffer(allocator_, &buffer_info, &wishes, &buffer, &allocation, &place);
    if (result != VK_SUCCESS) return std::nullopt;
    return Placement{block_of(place.deviceMemory), place.offset, live_.add(allocation)};
  }

  void deallocate(const Placement& placement) override {
    const auto slot = static_cast<uint32_t>(placement.token);
    vmaFreeMemory(allocator_, live_[slot]);
    live_.remove(slot);
  }

 private:
  static Vma& self(const void* handle) { return *static_cast<Vma*>(const_cast<void*>(handle)); }
  static BlockId block_of(VkDeviceMemory memory) {
    return static_cast<BlockId>(std::bit_cast<uint64_t>(memory) - 1);
  }

  static VmaVulkanFunctions stand_ins() {
    const auto succeed = [](auto...) { return VK_SUCCESS; };
    const auto ignore = [](auto...) {};
    const auto create = [](VkDevice, auto, auto, auto* handle) {
      *handle = std::bit_cast<std::remove_pointer_t<decltype(handle)>>(uint64_t{1});
      return VK_SUCCESS;
    };
    const auto require = [](VkDevice device, auto, VkMemoryRequirements* needs) {
      *needs = self(device).needs_;
    };
    return {
        .vkGetPhysicalDeviceProperties =
            [](VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
              const DeviceLimits& limits = self(device).backing_.limits();
              *properties = {.apiVersion = VK_API_VERSION_1_0};
              properties->limits.maxMemoryAllocationCount = static_cast<uint32_t>(
                  std::min<uint64_t>(limits.max_allocation_count, UINT32_MAX));
              properties->limits.bufferImageGranularity = limits.granularity;
              properties->limits.nonCoherentAtomSize = limits.atom_size;
            },
        .vkGetPhysicalDeviceMemoryProperties =
            [](VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties* memory) {
              *memory = {
                  1,
                  {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                        VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                    0}},
                  1,
                  {{std::min(self(device).backing_.memory_use().heap_size, kMaxSize),
                    VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}};
            },
        .vkAllocateMemory =
            [](VkDevice device, const VkMemoryAllocateInfo* info, auto, VkDeviceMemory* memory) {
              Backing& backing = self(device).backing_;
              const auto block = self(device).separate_
                                     ? backing.acquire_dedicated(info->allocationSize)
                                     : backing.acquire(info->allocationSize);
              if (block) *memory = std::bit_cast<VkDeviceMemory>(uint64_t{*block} + 1);
              return block ? VK_SUCCESS : VK_ERROR_OUT_OF_DEVICE_MEMORY;
            },
        .vkFreeMemory =
            [](VkDevice device, VkDeviceMemory memory, auto) {
              if (!self(device).closing_) self(device).backing_.release(block_of(memory));
            },
        // VMA needs an address that is not null, and never reads from it.
        .vkMapMemory =
            [](VkDevice device, auto, auto, auto, auto, void** address) {
              *address = &self(device);
              return VK_SUCCESS;
            },
        .vkUnmapMemory = ignore,
        .vkFlushMappedMemoryRanges = succeed,
        .vkInvalidateMappedMemoryRanges = succeed,
        .vkBindBufferMemory = succeed,
        .vkBindImageMemory = succeed,
        .vkGetBufferMemoryRequirements = require,
        .vkGetImageMemoryRequirements = require,
        .vkCreateBuffer = create,
        .vkDestroyBuffer = ignore,
        .vkCreateImage = create,
        .vkDestroyImage = ignore,
        .vkCmdCopyBuffer = ignore,
    };
  }

  Backing& backing_;
  VmaAllocator allocator_{};
  VmaAllocationCreateFlags flags_ = 0;
  VkMemoryRequirements needs_{};
  Slots<VmaAllocation> live_;
  bool separate_ = false;
  bool closing_ = false;
};

PolicyFactory configure_vma(const Options& options) {
  const std::vector<std::string> strategies{"default", "min_memory", "min_time", "min_offset"};
  if (std::ranges::count(strategies, options.text("strategy")) == 0)
    throw InputError(unknown_name("strategy", options.text("strategy"), strategies));
  PolicyFactory factory = factory_of<Vma>(options);
  factory.handles_granularity = true;
  factory.version = "VMA " VKPOOL_VMA_VERSION;
  return factory;
}

constexpr std::string_view kVmaUnavailable;

#else

PolicyFactory configure_vma(const Options& /*options*/) { return {}; }
constexpr std::string_view kVmaUnavailable =
    "this vkpool was built without vk_mem_alloc.h. Install the Vulkan SDK or conda-forge's "
    "vulkan-memory-allocator "
    "(scripts/build does, given micromamba), or set -DVKPOOL_VMA_INCLUDE_DIR, and build again";

#endif

}  // namespace

PolicyInfo vma_policy() {
  return {
      .name = "vma",
      .summary = "The Vulkan Memory Allocator library itself, with its default pools.",
      .options = {{"block", OptionType::size, "256MB",
                   "preferredLargeHeapBlockSize; a heap up to 1 GB uses an eighth of itself", 4096,
                   "4MB..256MB"},
                  {"strategy", OptionType::text, "default",
                   "default, min_memory, min_time or min_offset", 0,
                   "default|min_memory|min_offset"}},
      .configure = configure_vma,
      .unavailable = kVmaUnavailable,
  };
}

}  // namespace vkpool
