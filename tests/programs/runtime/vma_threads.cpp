// Four threads share one allocator and one custom pool, under ThreadSanitizer. Given "race", two
// threads also share a counter without a lock.

#include <vk_mem_alloc.h>

#include <array>
#include <thread>
#include <vector>

#include "mock_driver.h"
#include "policy/registry.h"

/// The policy that is VMA itself would define VMA's functions a second time.
vkpool::PolicyInfo vkpool::vma_policy() {
  return {.name = "vma", .unavailable = "it is not linked"};
}

namespace {

void count_unguarded() {
  static int unguarded = 0;
  // The sanitizer can miss a single pair of writes that come at the same moment.
  for (int round = 0; round < 1000; ++round) ++unguarded;
}

void look_at_everything(VmaAllocator vma, uint32_t frame) {
  VmaTotalStatistics all{};
  std::array<VmaBudget, VK_MAX_MEMORY_HEAPS> budgets{};
  vmaCalculateStatistics(vma, &all);
  vmaGetHeapBudgets(vma, budgets.data());
  vmaSetCurrentFrameIndex(vma, frame);
}

void work(VmaAllocator vma, VmaPool pool, VmaAllocation shared, uint32_t thread) {
  std::array<VkBuffer, 16> buffers{};
  std::array<VmaAllocation, 16> allocations{};
  for (uint32_t step = 0; step < 1500; ++step) {
    const size_t slot = step * 7 % buffers.size();
    vmaDestroyBuffer(vma, buffers.at(slot), allocations.at(slot));
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = 4 + (step * 7919 + thread) % 90'000,
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    VmaAllocationCreateInfo wishes{.flags = VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT,
                                   .usage = VMA_MEMORY_USAGE_AUTO,
                                   .pool = step % 3 == 0 ? pool : nullptr};
    if (step % 48 == 1) wishes.flags |= VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    MOCK_EXPECT(vmaCreateBuffer(vma, &info, &wishes, &buffers.at(slot), &allocations.at(slot),
                                nullptr) == VK_SUCCESS);
    MOCK_EXPECT(vmaCopyMemoryToAllocation(vma, &step, allocations.at(slot), 0, sizeof(step)) ==
                VK_SUCCESS);
    vmaSetAllocationName(vma, allocations.at(slot), "named");
    void* mapped = nullptr;
    MOCK_EXPECT(vmaMapMemory(vma, shared, &mapped) == VK_SUCCESS);
    vmaUnmapMemory(vma, shared);
    if (step % 100 == 0) look_at_everything(vma, step);
  }
  for (size_t slot = 0; slot < buffers.size(); ++slot)
    vmaDestroyBuffer(vma, buffers.at(slot), allocations.at(slot));
}

}  // namespace

int main(int argc, char** /*argv*/) {
  // Among the workers, the allocator's locks could put the writes in order by chance.
  if (argc > 1) {
    const std::jthread other(count_unguarded);
    count_unguarded();
  }
  mock::become("discrete");
  const VmaVulkanFunctions functions{mock::get_instance_proc_addr, mock::get_device_proc_addr};
  const VmaAllocatorCreateInfo info{.flags = VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT,
                                    .physicalDevice = mock::some_handle<VkPhysicalDevice>(),
                                    .device = mock::some_handle<VkDevice>(),
                                    .pVulkanFunctions = &functions,
                                    .instance = mock::some_handle<VkInstance>(),
                                    .vulkanApiVersion = VK_API_VERSION_1_1};
  const VmaPoolCreateInfo pool_info{.memoryTypeIndex = 2, .blockSize = 200'000};
  const VkMemoryRequirements needs{1000, 1, ~0U};
  const VmaAllocationCreateInfo on_host{.usage = VMA_MEMORY_USAGE_CPU_ONLY};
  VmaAllocator vma{};
  VmaPool pool{};
  VmaAllocation shared{};
  MOCK_EXPECT(vmaCreateAllocator(&info, &vma) == VK_SUCCESS &&
              vmaCreatePool(vma, &pool_info, &pool) == VK_SUCCESS &&
              vmaAllocateMemory(vma, &needs, &on_host, &shared, nullptr) == VK_SUCCESS);
  std::vector<std::thread> threads(4);
  for (uint32_t thread = 0; thread < threads.size(); ++thread)
    threads[thread] = std::thread([=] { work(vma, pool, shared, thread); });
  for (std::thread& thread : threads) thread.join();
  vmaFreeMemory(vma, shared);
  vmaDestroyPool(vma, pool);
  vmaDestroyAllocator(vma);
  MOCK_EXPECT(mock::live_objects() == 0);
}
