// What libvkpool_vma and the C interface promise beyond the calls that vma_calls compares with VMA.

#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
#include <vk_mem_alloc.h>
#include <vkpool/plugin.h>
#include <vkpool/vkpool.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "mock_driver.h"
#include "system/environment.h"

namespace {

constexpr uint64_t kMB = 1 << 20;
// The mock's discrete card has these memory types, and its third heap has 256 MB.
constexpr uint32_t kInSystemMemory = 0;
constexpr uint32_t kOnTheCard = 1;
constexpr uint32_t kMappable = 2;
constexpr uint32_t kMappableOnTheCard = 4;

VkBufferCreateInfo buffer_of(uint64_t size,
                             VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT) {
  return {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage};
}

class Vma {
 public:
  explicit Vma(VmaAllocatorCreateInfo info = {}) {
    mock::become("discrete");
    static const VmaVulkanFunctions functions{mock::get_instance_proc_addr};
    info.physicalDevice = mock::some_handle<VkPhysicalDevice>();
    info.device = mock::some_handle<VkDevice>();
    info.instance = mock::some_handle<VkInstance>();
    info.pVulkanFunctions = &functions;
    info.vulkanApiVersion = VK_API_VERSION_1_2;
    created = vmaCreateAllocator(&info, &handle);
  }
  Vma(const Vma&) = delete;
  Vma& operator=(const Vma&) = delete;
  ~Vma() {
    if (handle != nullptr) vmaFreeMemoryPages(handle, held.size(), held.data());
    vmaDestroyAllocator(handle);
    CHECK_EQ(mock::live_objects(), 0);
  }

  /// Returns the memory type, or the error.
  int allocate(uint64_t size,
               const VmaAllocationCreateInfo& wishes = {.usage = VMA_MEMORY_USAGE_GPU_ONLY}) {
    const VkMemoryRequirements needs{size, 1, ~0U};
    const VkResult result = vmaAllocateMemory(handle, &needs, &wishes, &held.emplace_back(), &last);
    return result == VK_SUCCESS ? static_cast<int>(last.memoryType) : result;
  }
  void free(size_t number) { vmaFreeMemory(handle, std::exchange(held.at(number), nullptr)); }
  VmaStatistics total() const {
    VmaTotalStatistics all{};
    vmaCalculateStatistics(handle, &all);
    return all.total.statistics;
  }

  VkResult created;
  VmaAllocator handle{};
  std::vector<VmaAllocation> held;
  VmaAllocationInfo last{};
};

TEST_CASE("drop-in: a full heap sends a request to the next type that has what it requires") {
  const std::array<VkDeviceSize, 3> limits{10 * kMB, VK_WHOLE_SIZE, 4 * kMB};
  Vma vma({.pHeapSizeLimit = limits.data()});
  CHECK_EQ(vma.allocate(9 * kMB), kOnTheCard);
  CHECK_EQ(vma.allocate(3 * kMB), kMappableOnTheCard);
  CHECK_EQ(vma.allocate(3 * kMB), kInSystemMemory);
  CHECK_EQ(vma.allocate(3 * kMB, {.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT}),
           VK_ERROR_OUT_OF_DEVICE_MEMORY);
}

TEST_CASE("drop-in: a request may be kept from new memory, or within the driver's budget") {
  Vma vma({.flags = VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT});
  VmaAllocationCreateInfo wishes{.flags = VMA_ALLOCATION_CREATE_NEVER_ALLOCATE_BIT,
                                 .memoryTypeBits = 1U << kMappableOnTheCard};
  CHECK_EQ(vma.allocate(1024, wishes), VK_ERROR_OUT_OF_DEVICE_MEMORY);
  // The budget is 128 MB, of which other programs use 3.
  wishes.flags = VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT;
  CHECK_EQ(vma.allocate(126 * kMB, wishes), VK_ERROR_OUT_OF_DEVICE_MEMORY);
  CHECK_EQ(vma.allocate(1024, wishes), kMappableOnTheCard);
  wishes.flags = VMA_ALLOCATION_CREATE_NEVER_ALLOCATE_BIT;
  CHECK_EQ(vma.allocate(1024, wishes), kMappableOnTheCard);
  wishes.flags = 0;
  CHECK_EQ(vma.allocate(126 * kMB, wishes), kMappableOnTheCard);
}

TEST_CASE("drop-in: the driver is told of addresses, priorities and exports") {
  std::array<VkExternalMemoryHandleTypeFlags, 5> exports{};
  exports[kMappable] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
  Vma vma({.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT |
                    VMA_ALLOCATOR_CREATE_EXT_MEMORY_PRIORITY_BIT,
           .pTypeExternalMemoryHandleTypes = exports.data()});
  vma.allocate(100, {.usage = VMA_MEMORY_USAGE_CPU_ONLY, .priority = 1});
  CHECK(mock::last_allocation().device_address);
  CHECK_EQ(mock::last_allocation().priority, 0.5);
  CHECK_EQ(mock::last_allocation().export_types, exports[kMappable]);
  vma.allocate(100, {.flags = VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT, .priority = 1});
  CHECK_EQ(mock::last_allocation().priority, 1);
  CHECK_EQ(mock::last_allocation().export_types, 0);

  VkExportMemoryAllocateInfo own{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr,
                                 VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT};
  const VmaPoolCreateInfo info{.memoryTypeIndex = kOnTheCard,
                               .minBlockCount = 1,
                               .priority = 0.25,
                               .pMemoryAllocateNext = &own};
  VmaPool pool{};
  REQUIRE_EQ(vmaCreatePool(vma.handle, &info, &pool), VK_SUCCESS);
  CHECK_EQ(mock::last_allocation().export_types, own.handleTypes);
  CHECK_EQ(mock::last_allocation().priority, 0.25);
  vmaDestroyPool(vma.handle, pool);
}

TEST_CASE("drop-in: a pool keeps to its blocks, and a linear one is a ring or two stacks") {
  Vma vma;
  const VmaPoolCreateInfo info{kOnTheCard, VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT, 4 * kMB, 0, 1};
  VmaPool pool{};
  REQUIRE_EQ(vmaCreatePool(vma.handle, &info, &pool), VK_SUCCESS);
  const auto offset_of = [&](uint64_t megabytes, VmaAllocationCreateFlags flags = 0) {
    const int result = vma.allocate(megabytes * kMB, {.flags = flags, .pool = pool});
    return result < 0 ? result : static_cast<int>(vma.last.offset / kMB);
  };
  CHECK_EQ(offset_of(2), 0);
  CHECK_EQ(offset_of(1), 2);
  CHECK_EQ(offset_of(2), VK_ERROR_OUT_OF_DEVICE_MEMORY);
  vma.free(0);
  CHECK_EQ(offset_of(2), 0);
  vma.free(1);
  CHECK_EQ(offset_of(1, VMA_ALLOCATION_CREATE_UPPER_ADDRESS_BIT), 3);
  CHECK_EQ(offset_of(1, VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT), VK_ERROR_FEATURE_NOT_PRESENT);
  for (size_t each = 0; each < vma.held.size(); ++each) vma.free(each);
  vmaDestroyPool(vma.handle, pool);
}

TEST_CASE("drop-in: defragmentation gives back what thinning out has left empty") {
  Vma vma;
  for (int count = 0; count < 400; ++count) vma.allocate(kMB / 4);
  for (size_t each = 0; each < vma.held.size(); ++each) {
    if (each % 4 != 0) vma.free(each);
  }
  const VmaStatistics before = vma.total();
  const VmaDefragmentationInfo info{.maxBytesPerPass = 4 * kMB};
  VmaDefragmentationContext context{};
  REQUIRE_EQ(vmaBeginDefragmentation(vma.handle, &info, &context), VK_SUCCESS);
  VmaDefragmentationPassMoveInfo pass{};
  while (vmaBeginDefragmentationPass(vma.handle, context, &pass) == VK_INCOMPLETE) {
    CHECK_LE(pass.moveCount, 16);
    vmaEndDefragmentationPass(vma.handle, context, &pass);
  }
  VmaDefragmentationStats done{};
  vmaEndDefragmentation(vma.handle, context, &done);
  const VmaStatistics after = vma.total();
  CHECK_EQ(after.allocationCount, 100);
  CHECK_EQ(done.bytesFreed, before.blockBytes - after.blockBytes);
  CHECK_LT(after.blockBytes, 35 * kMB);
}

TEST_CASE(
    "drop-in: freed memory goes back to the device, much of it at once and the rest in time") {
  Vma vma;
  for (int count = 0; count < 100; ++count) vma.allocate(10 * kMB);
  for (size_t each = 0; each < vma.held.size(); ++each) vma.free(each);
  CHECK_LE(vma.total().blockBytes, 256 * kMB);
  vma.allocate(100 * kMB);
  vma.free(100);
  for (uint32_t frame = 0; frame < 200; ++frame) vmaSetCurrentFrameIndex(vma.handle, frame);
  CHECK_EQ(vma.total().blockBytes, 0);
}

TEST_CASE("drop-in: what each frame needs again is kept") {
  static int allocations = 0;
  // A callback may ask for the budgets, as a program's log would.
  const VmaDeviceMemoryCallbacks counter{
      [](VmaAllocator allocator, uint32_t, VkDeviceMemory, VkDeviceSize, void*) {
        std::array<VmaBudget, VK_MAX_MEMORY_HEAPS> budgets{};
        vmaGetHeapBudgets(allocator, budgets.data());
        allocations += static_cast<int>(budgets[0].statistics.blockCount);
      }};
  Vma vma({.pDeviceMemoryCallbacks = &counter});
  for (uint32_t frame = 0; frame < 200; ++frame) {
    vma.allocate(100 * kMB);
    vma.free(frame);
    vmaSetCurrentFrameIndex(vma.handle, frame);
  }
  CHECK_EQ(allocations, 1);
}

TEST_CASE("drop-in: dedicated memory is unmapped after its last use") {
  Vma vma;
  vma.allocate(64, {.flags = VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT,
                    .usage = VMA_MEMORY_USAGE_CPU_ONLY});
  REQUIRE_EQ(vmaCopyMemoryToAllocation(vma.handle, "abc", vma.held[0], 0, 4), VK_SUCCESS);
  void* mapped = nullptr;
  const auto map =
      reinterpret_cast<PFN_vkMapMemory>(mock::get_device_proc_addr(nullptr, "vkMapMemory"));
  REQUIRE_EQ(map(nullptr, vma.last.deviceMemory, 0, VK_WHOLE_SIZE, 0, &mapped), VK_SUCCESS);
  CHECK_EQ(std::string(static_cast<const char*>(mapped)), "abc");
}

TEST_CASE("drop-in: a pool without a block size makes do with the room that is left") {
  const std::array<VkDeviceSize, 3> limits{VK_WHOLE_SIZE, VK_WHOLE_SIZE, 64 * kMB};
  Vma vma({.pHeapSizeLimit = limits.data()});
  vma.allocate(63 * kMB, {.memoryTypeBits = 1U << kMappableOnTheCard});
  const VmaPoolCreateInfo info{.memoryTypeIndex = kMappableOnTheCard, .maxBlockCount = 4};
  VmaPool pool{};
  REQUIRE_EQ(vmaCreatePool(vma.handle, &info, &pool), VK_SUCCESS);
  CHECK_EQ(vma.allocate(256, {.pool = pool}), kMappableOnTheCard);
  vma.free(1);
  vmaDestroyPool(vma.handle, pool);
}

TEST_CASE("drop-in: what it cannot do is an error") {
  {
    Vma vma;
    CHECK_EQ(vmaCheckCorruption(vma.handle, ~0U), VK_ERROR_FEATURE_NOT_PRESENT);
    CHECK_EQ(vma.allocate(64, {.usage = VMA_MEMORY_USAGE_AUTO}), VK_ERROR_FEATURE_NOT_PRESENT);
    CHECK_EQ(vma.allocate(0), VK_ERROR_INITIALIZATION_FAILED);
    CHECK_EQ(vma.allocate(64), kOnTheCard);
    void* mapped = nullptr;
    CHECK_EQ(vmaMapMemory(vma.handle, vma.held.back(), &mapped), VK_ERROR_MEMORY_MAP_FAILED);
  }
  vkpool::set_environment("VKPOOL_POLICY", "adaptve");
  CHECK_EQ(Vma().created, VK_ERROR_INITIALIZATION_FAILED);
  vkpool::set_environment("VKPOOL_POLICY", "");
}

class InC {
 public:
  explicit InC(vkpool_create_info info = {}) {
    mock::become("discrete");
    info.struct_size = sizeof(info);
    info.get_instance_proc_addr = mock::get_instance_proc_addr;
    info.instance = mock::some_handle<VkInstance>();
    info.physical_device = mock::some_handle<VkPhysicalDevice>();
    info.device = mock::some_handle<VkDevice>();
    info.api_version = VK_API_VERSION_1_2;
    created = vkpool_create(&info, &handle);
  }
  InC(const InC&) = delete;
  InC& operator=(const InC&) = delete;
  ~InC() { vkpool_destroy(handle); }

  vkpool_status create(const VkBufferCreateInfo& info, vkpool_options options = {}) {
    options.struct_size = sizeof(options);
    return vkpool_create_buffer(handle, &info, &options, &last);
  }

  vkpool_status created;
  vkpool_allocator* handle{};
  vkpool_allocation_info last{sizeof(last)};
};

bool says(const char* part) { return std::strstr(vkpool_error_message(), part) != nullptr; }

TEST_CASE("C: an allocation has its name, user data, address and mapping") {
  InC c({.flags = VKPOOL_CREATE_DEVICE_ADDRESS});
  REQUIRE_EQ(c.create(buffer_of(100, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT),
                      {.required = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
                       .alignment = 4096,
                       .name = "first",
                       .user_data = &c}),
             VKPOOL_SUCCESS);
  CHECK_EQ(vkpool_set_name(c.handle, c.last.allocation, "second"), VKPOOL_SUCCESS);
  vkpool_allocation_info again{sizeof(again)};
  REQUIRE_EQ(vkpool_get_allocation(c.handle, c.last.allocation, &again), VKPOOL_SUCCESS);
  CHECK_EQ(std::string(again.name), "second");
  CHECK(again.user_data == &c);
  CHECK_NE(again.device_address, 0);
  CHECK_EQ(again.memory_type, kMappable);
  CHECK(again.mapped == mock::contents_of(again.buffer));
  CHECK_EQ(vkpool_flush(c.handle, again.allocation, 100, 100), VKPOOL_ERROR_BAD_INPUT);
}

TEST_CASE("C: a chain gets memory of its own, even from a policy that would share it") {
  InC c({.policy = "mnn-split"});
  const VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr,
                                            VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
  REQUIRE_EQ(c.create(buffer_of(1024), {.allocate_next = &exported}), VKPOOL_SUCCESS);
  CHECK_EQ(c.last.dedicated, VK_TRUE);
  CHECK(mock::last_allocation().dedicated);
  CHECK_EQ(mock::last_allocation().export_types, exported.handleTypes);
}

TEST_CASE("C: each heap has its statistics and the driver's budget") {
  InC c({.flags = VKPOOL_CREATE_MEMORY_BUDGET, .policy = "bump", .heap_limits = {5 * kMB}});
  REQUIRE_EQ(c.create(buffer_of(1000)), VKPOOL_SUCCESS);
  REQUIRE_EQ(c.create(buffer_of(4 * kMB)), VKPOOL_SUCCESS);
  CHECK_EQ(c.last.memory_type, kMappableOnTheCard);
  vkpool_heap_statistics heap{sizeof(heap)};
  REQUIRE_EQ(vkpool_get_heap_statistics(c.handle, 0, &heap), VKPOOL_SUCCESS);
  CHECK_EQ(heap.reserved_bytes, 4 * kMB);
  CHECK_EQ(heap.allocation_bytes, 1008);
  CHECK_EQ(heap.usage, 7 * kMB);
  CHECK_EQ(heap.budget, 5 * kMB);
  CHECK_EQ(vkpool_get_heap_statistics(c.handle, 3, &heap), VKPOOL_ERROR_BAD_INPUT);
  CHECK_EQ(c.create(buffer_of(300 * kMB)), VKPOOL_ERROR_OUT_OF_MEMORY);
  CHECK_EQ(std::string(vkpool_error_limit()), "heap");
}

TEST_CASE("C: a stale or foreign handle, or a structure of the wrong size, is refused") {
  InC c;
  InC other;
  REQUIRE_EQ(other.create(buffer_of(64)), VKPOOL_SUCCESS);
  REQUIRE_EQ(c.create(buffer_of(64)), VKPOOL_SUCCESS);
  CHECK_EQ(vkpool_free(c.handle, other.last.allocation), VKPOOL_ERROR_BAD_INPUT);
  const vkpool_allocation first = c.last.allocation;
  CHECK_EQ(vkpool_free(c.handle, first), VKPOOL_SUCCESS);
  REQUIRE_EQ(c.create(buffer_of(64)), VKPOOL_SUCCESS);
  CHECK_EQ(vkpool_free(c.handle, first), VKPOOL_ERROR_BAD_INPUT);
  CHECK(says("already been given back"));

  struct {
    vkpool_options known;
    uint64_t newer;
  } longer{{sizeof(longer)}, 0};
  const VkBufferCreateInfo info = buffer_of(64);
  CHECK_EQ(vkpool_create_buffer(c.handle, &info, &longer.known, &c.last), VKPOOL_SUCCESS);
  longer.newer = 1;
  CHECK_EQ(vkpool_create_buffer(c.handle, &info, &longer.known, &c.last), VKPOOL_ERROR_BAD_INPUT);
  CHECK(says("does not know"));
  vkpool_allocation_info unsized{};
  CHECK_EQ(vkpool_create_buffer(c.handle, &info, nullptr, &unsized), VKPOOL_ERROR_BAD_INPUT);
  CHECK(says("struct_size"));
  unsized.struct_size = 0xAAAAAAAA;
  CHECK_EQ(vkpool_create_buffer(c.handle, &info, nullptr, &unsized), VKPOOL_ERROR_BAD_INPUT);
  CHECK_EQ(vkpool_clear(nullptr), VKPOOL_ERROR_BAD_INPUT);
}

TEST_CASE("C: what the allocator was not given is named") {
  CHECK_EQ(InC({.policy = "stitch"}).created, VKPOOL_ERROR_NO_DEVICE);
  CHECK(says("VKPOOL_CREATE_FALL_BACK"));
  InC c({.flags = VKPOOL_CREATE_FALL_BACK, .policy = "stitch"});
  const vkpool_buffer_request zeros{sizeof(zeros), VKPOOL_FILL_ZEROS, 64};
  CHECK_EQ(vkpool_allocate_buffer(c.handle, &zeros, nullptr, &c.last), VKPOOL_ERROR_BAD_INPUT);
  CHECK(says("needs a queue"));
  CHECK_EQ(c.create(buffer_of(64, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)),
           VKPOOL_ERROR_BAD_INPUT);
  CHECK(says("VKPOOL_CREATE_DEVICE_ADDRESS"));
}

TEST_CASE("C: a policy of the program's own is run, and checked") {
  static const vkpool_policy_v1 same_place{
      .struct_size = sizeof(vkpool_policy_v1),
      .create =
          [](const vkpool_host* host, const char* /*options*/, void** /*self*/) {
            uint32_t block = 0;
            return host->acquire(host->context, kMB, &block);
          },
      .allocate =
          [](void* /*self*/, const vkpool_request* /*request*/, vkpool_placement* placement) {
            *placement = {4096};
            return VKPOOL_OK;
          },
      .deallocate = [](void* /*self*/, const vkpool_placement* /*placement*/) {},
      .destroy = [](void* /*self*/) {}};
  InC c({.flags = VKPOOL_CREATE_CHECK, .own_policy = &same_place});
  REQUIRE_EQ(c.create(buffer_of(64)), VKPOOL_SUCCESS);
  CHECK_EQ(c.last.offset, 4096);
  CHECK_EQ(c.create(buffer_of(64)), VKPOOL_ERROR_CORRUPT);
  CHECK(says("overlap"));
}

}  // namespace
