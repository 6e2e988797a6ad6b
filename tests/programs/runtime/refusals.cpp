// Refuses the Nth Vulkan call, and then the Nth host allocation, for every N. Each refusal must
// come back as an error or be overcome, and must leak nothing. Usage: refusals c|vma [leak]

#include <vk_mem_alloc.h>
#include <vkpool/vkpool.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>
#include <utility>

#include "mock_driver.h"

namespace {

constexpr uint64_t kMB = 1 << 20;

uint64_t allocations_to_failure = 0;
bool host_has_failed = false;
int64_t host_allocations = 0;
/// The errors that the last run saw.
int errors = 0;

void* take_memory(size_t size, size_t alignment) {
  if (!mock::is_running() && allocations_to_failure != 0 && --allocations_to_failure == 0) {
    host_has_failed = true;
    throw std::bad_alloc();
  }
  ++host_allocations;
#ifdef _WIN32
  return _aligned_malloc(size + 1, alignment);
#else
  return std::aligned_alloc(alignment, (size / alignment + 1) * alignment);
#endif
}

void give_memory(void* memory) {
  host_allocations -= memory != nullptr ? 1 : 0;
#ifdef _WIN32
  _aligned_free(memory);
#else
  std::free(memory);
#endif
}

bool succeeds(int result) {
  errors += result != 0 ? 1 : 0;
  return result == 0;
}

VkBufferCreateInfo buffer_of(uint64_t size) {
  return {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
          .size = size,
          .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
}

constexpr VkImageCreateInfo kTarget{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                    nullptr,
                                    0,
                                    VK_IMAGE_TYPE_2D,
                                    VK_FORMAT_R8G8B8A8_UNORM,
                                    {700, 500, 1},
                                    1,
                                    1,
                                    VK_SAMPLE_COUNT_1_BIT,
                                    VK_IMAGE_TILING_OPTIMAL,
                                    VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT};

void run_c() {
  const vkpool_create_info info{.struct_size = sizeof(info),
                                .flags = VKPOOL_CREATE_MEMORY_BUDGET | VKPOOL_CREATE_CHECK,
                                .get_instance_proc_addr = mock::get_instance_proc_addr,
                                .instance = mock::some_handle<VkInstance>(),
                                .physical_device = mock::some_handle<VkPhysicalDevice>(),
                                .device = mock::some_handle<VkDevice>(),
                                .api_version = VK_API_VERSION_1_2,
                                .queue = mock::some_handle<VkQueue>(),
                                .record = std::getenv("TRACE")};
  vkpool_allocator* allocator = nullptr;
  if (!succeeds(vkpool_create(&info, &allocator))) return;
  const vkpool_options mapped{
      .struct_size = sizeof(mapped),
      .required = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
      .name = "a name that is too long to be stored in place"};
  const vkpool_memory_request memory{.struct_size = sizeof(memory),
                                     .requirements = {3 * kMB, 256, ~0U}};
  const vkpool_buffer_request tensor{
      .struct_size = sizeof(tensor), .fill = VKPOOL_FILL_ONES, .size = 1001};
  const VkBufferCreateInfo buffer = buffer_of(5000);
  std::array<vkpool_allocation_info, 5> got{};
  got.fill({sizeof(got[0])});
  for (int round = 0; round < 2; ++round) {
    succeeds(vkpool_allocate_memory(allocator, &memory, nullptr, got.data()));
    if (succeeds(vkpool_create_buffer(allocator, &buffer, &mapped, &got[1]))) {
      succeeds(vkpool_flush(allocator, got[1].allocation, 0, VK_WHOLE_SIZE));
      succeeds(vkpool_set_name(allocator, got[1].allocation, mapped.name));
      succeeds(vkpool_use(allocator, &got[1].allocation, 1));
    }
    succeeds(vkpool_create_image(allocator, &kTarget, nullptr, &got[2]));
    succeeds(vkpool_allocate_buffer(allocator, &tensor, nullptr, &got[3]));
    succeeds(vkpool_allocate_image(allocator, &kTarget, VKPOOL_FILL_ZEROS, nullptr, &got[4]));
    vkpool_statistics figures{sizeof(figures)};
    succeeds(vkpool_get_statistics(allocator, &figures));
    succeeds(vkpool_mark(allocator, "frame"));
    // The second round leaves them all to vkpool_destroy.
    if (round == 1) break;
    succeeds(vkpool_free_after_fence(allocator, got[2].allocation, mock::some_handle<VkFence>()));
    for (const size_t each : {0, 1, 3, 4})
      succeeds(vkpool_free(allocator, got.at(each).allocation));
    succeeds(vkpool_finish_fills(allocator));
    succeeds(vkpool_clear(allocator));
  }
  succeeds(vkpool_end_recording(allocator));
  vkpool_destroy(allocator);
}

void defragment(VmaAllocator vma) {
  const VmaDefragmentationInfo info{};
  VmaDefragmentationContext context{};
  if (!succeeds(vmaBeginDefragmentation(vma, &info, &context))) return;
  VmaDefragmentationPassMoveInfo pass{};
  VkResult result = VK_INCOMPLETE;
  while (result == VK_INCOMPLETE &&
         (result = vmaBeginDefragmentationPass(vma, context, &pass)) == VK_INCOMPLETE)
    result = vmaEndDefragmentationPass(vma, context, &pass);
  succeeds(result);
  vmaEndDefragmentation(vma, context, nullptr);
}

void use_virtual_block() {
  const VmaVirtualBlockCreateInfo info{1000};
  const VmaVirtualAllocationCreateInfo wanted{10, 16};
  VmaVirtualBlock block{};
  if (!succeeds(vmaCreateVirtualBlock(&info, &block))) return;
  VmaVirtualAllocation piece{};
  for (int count = 0; count < 9; ++count)
    succeeds(vmaVirtualAllocate(block, &wanted, &piece, nullptr));
  vmaClearVirtualBlock(block);
  vmaDestroyVirtualBlock(block);
}

void run_vma() {
  use_virtual_block();
  const VmaVulkanFunctions functions{mock::get_instance_proc_addr, mock::get_device_proc_addr};
  const VmaAllocatorCreateInfo info{.physicalDevice = mock::some_handle<VkPhysicalDevice>(),
                                    .device = mock::some_handle<VkDevice>(),
                                    .pVulkanFunctions = &functions,
                                    .instance = mock::some_handle<VkInstance>(),
                                    .vulkanApiVersion = VK_API_VERSION_1_1};
  VmaAllocator vma{};
  if (!succeeds(vmaCreateAllocator(&info, &vma))) return;
  const VmaPoolCreateInfo pool_info{.memoryTypeIndex = 2, .blockSize = kMB, .minBlockCount = 2};
  VmaPool pool{};
  succeeds(vmaCreatePool(vma, &pool_info, &pool));
  const VkBufferCreateInfo buffer_info = buffer_of(600'000);
  std::array<VkBuffer, 12> buffers{};
  std::array<VmaAllocation, 12> allocations{};
  for (size_t each = 0; each < buffers.size(); ++each) {
    const VmaAllocationCreateInfo wishes{
        .flags = VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT,
        .usage = VMA_MEMORY_USAGE_AUTO,
        .pool = each < 3 ? pool : nullptr};
    if (succeeds(vmaCreateBuffer(vma, &buffer_info, &wishes, &buffers.at(each),
                                 &allocations.at(each), nullptr)))
      succeeds(vmaCopyMemoryToAllocation(vma, "bytes", allocations.at(each), 0, 5));
  }
  const VmaAllocationCreateInfo plain{.usage = VMA_MEMORY_USAGE_GPU_ONLY};
  VkImage image{};
  VmaAllocation of_image{};
  succeeds(vmaCreateImage(vma, &kTarget, &plain, &image, &of_image, nullptr));
  const VkMemoryRequirements page{2 * kMB, 65536, ~0U};
  std::array<VmaAllocation, 3> pages{};
  succeeds(vmaAllocateMemoryPages(vma, &page, &plain, pages.size(), pages.data(), nullptr));
  for (size_t each = 0; each < buffers.size(); ++each) {
    vmaDestroyBuffer(vma, buffers.at(each),
                     each % 4 != 3 ? std::exchange(allocations.at(each), {}) : nullptr);
  }
  defragment(vma);
  char* dump = nullptr;
  vmaBuildStatsString(vma, &dump, VK_TRUE);
  succeeds(dump != nullptr ? 0 : 1);
  vmaFreeStatsString(vma, dump);
  vmaFreeMemoryPages(vma, pages.size(), pages.data());
  vmaFreeMemoryPages(vma, allocations.size(), allocations.data());
  vmaDestroyImage(vma, image, of_image);
  vmaDestroyPool(vma, pool);
  vmaDestroyAllocator(vma);
}

/// `arm(N)` sets up the Nth refusal, and `has_struck()` says whether it came to that.
template <typename Arm, typename HasStruck>
void refuse_each(const char* what, void (*run)(), Arm arm, HasStruck has_struck) {
  uint64_t noticed = 0;
  for (uint64_t number = 1;; ++number) {
    const int64_t before = host_allocations;
    errors = 0;
    arm(number);
    run();
    const bool struck = has_struck();
    arm(0);
    if (host_allocations != before || mock::live_objects() != 0)
      mock::violated("a leak after " + std::string(what) + " " + std::to_string(number) +
                     " was refused");
    noticed += errors > 0 ? 1 : 0;
    if (struck) continue;
    MOCK_EXPECT(errors == 0 && number > 30 && 2 * noticed > number);
    std::printf("%s: %llu refused, %llu gave errors, and the rest were overcome\n", what,
                static_cast<unsigned long long>(number - 1),
                static_cast<unsigned long long>(noticed));
    return;
  }
}

}  // namespace

void* operator new(size_t size) { return take_memory(size, alignof(std::max_align_t)); }
void* operator new(size_t size, std::align_val_t alignment) {
  return take_memory(size, static_cast<size_t>(alignment));
}
void operator delete(void* memory) noexcept { give_memory(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { give_memory(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { give_memory(memory); }
void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  give_memory(memory);
}

int main(int argc, char** argv) {
  MOCK_EXPECT(argc >= 2);
  mock::become("phone");
  void (*run)() = argv[1] == std::string_view("c") ? run_c : run_vma;
  // The first run builds the tables that last as long as the process.
  run();
  MOCK_EXPECT(errors == 0);
  if (argc > 2) {
    run = [] {
      run_c();
      static int* volatile lost = nullptr;
      if (errors > 0) lost = new int(lost != nullptr ? 1 : 0);
    };
  }
  for (const VkResult result :
       {VK_ERROR_OUT_OF_DEVICE_MEMORY, VK_ERROR_OUT_OF_HOST_MEMORY, VK_ERROR_DEVICE_LOST})
    refuse_each(
        "Vulkan call", run, [&](uint64_t number) { mock::fail_call(number, result); },
        mock::has_failed);
  refuse_each(
      "host allocation", run,
      [](uint64_t number) {
        allocations_to_failure = number;
        host_has_failed = false;
      },
      [] { return host_has_failed; });
}
