// Times libvkpool_vma against VMA itself, in one process and on one device. Each line gives the
// threads, the live buffers of each, and the nanoseconds to create and destroy a buffer in both.

#include <fmt/format.h>

#include <cmath>
#include <random>
#include <thread>

#include "core/stopwatch.h"
#include "system/shared_library.h"
#include "vulkan/instance.h"

// This comes after volk.h, which declares Vulkan for it.
#include <vk_mem_alloc.h>

namespace vkpool {
namespace {

constexpr size_t kSteps = 200'000;
constexpr int kRuns = 15;

struct Library {
  explicit Library(const std::string& path) {
    const SharedLibrary library(path);
    const FunctionLoader load = [&](const char* name) {
      return reinterpret_cast<PFN_vkVoidFunction>(library.find(name));
    };
    load_function(create_allocator, load, "vmaCreateAllocator");
    load_function(destroy_allocator, load, "vmaDestroyAllocator");
    load_function(create_buffer, load, "vmaCreateBuffer");
    load_function(destroy_buffer, load, "vmaDestroyBuffer");
  }

  decltype(&vmaCreateAllocator) create_allocator{};
  decltype(&vmaDestroyAllocator) destroy_allocator{};
  decltype(&vmaCreateBuffer) create_buffer{};
  decltype(&vmaDestroyBuffer) destroy_buffer{};
};

struct Step {
  uint32_t slot;
  uint32_t size;
};

/// Each step replaces a random buffer by one of 256 bytes to 256 KB.
std::vector<Step> draw_steps(size_t live, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> doublings(8, 18);
  std::vector<Step> steps(kSteps);
  for (Step& step : steps)
    step = {static_cast<uint32_t>(random() % live),
            static_cast<uint32_t>(std::exp2(doublings(random)))};
  return steps;
}

void run_steps(const Library& vma, VmaAllocator allocator, const std::vector<Step>& steps,
               size_t live) {
  std::vector<std::pair<VkBuffer, VmaAllocation>> held(live);
  const VmaAllocationCreateInfo wishes{.usage = VMA_MEMORY_USAGE_AUTO};
  for (const Step& step : steps) {
    auto& [buffer, allocation] = held[step.slot];
    vma.destroy_buffer(allocator, buffer, allocation);
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = step.size,
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    require_success(vma.create_buffer(allocator, &info, &wishes, &buffer, &allocation, nullptr),
                    "vmaCreateBuffer");
  }
  for (const auto& [buffer, allocation] : held) vma.destroy_buffer(allocator, buffer, allocation);
}

double nanoseconds_for(const Library& vma, const VmaAllocatorCreateInfo& info,
                       const std::vector<std::vector<Step>>& work, size_t live) {
  VmaAllocator allocator{};
  require_success(vma.create_allocator(&info, &allocator), "vmaCreateAllocator");
  const Stopwatch watch;
  std::vector<std::thread> threads;
  threads.reserve(work.size());
  for (const std::vector<Step>& steps : work)
    threads.emplace_back([&] { run_steps(vma, allocator, steps, live); });
  for (std::thread& thread : threads) thread.join();
  const double seconds = watch.seconds();
  vma.destroy_allocator(allocator);
  return seconds * 1e9 / static_cast<double>(work.size() * kSteps);
}

void measure() {
  const Instance instance({});
  const Adapter& adapter = select_adapter(instance.adapters(), "", "");
  // A Context's callbacks would count every host allocation, under a lock.
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, adapter.queue_family, 1, &priority};
  const VkDeviceCreateInfo device_info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue};
  VkDevice device{};
  require_success(vkCreateDevice(adapter.handle, &device_info, nullptr, &device), "vkCreateDevice");
  const VmaVulkanFunctions functions{vkGetInstanceProcAddr, adapter.calls.device_proc_addr};
  const VmaAllocatorCreateInfo info{.physicalDevice = adapter.handle,
                                    .device = device,
                                    .pVulkanFunctions = &functions,
                                    .instance = instance.handle(),
                                    .vulkanApiVersion = VK_API_VERSION_1_1};
  const std::array libraries{Library(VKPOOL_OURS), Library(VKPOOL_THEIRS)};
  for (const size_t threads : {1, 4}) {
    for (const size_t live : {100, 5000}) {
      std::vector<std::vector<Step>> work(threads);
      for (size_t thread = 0; thread < threads; ++thread) work[thread] = draw_steps(live, thread);
      std::array<std::vector<double>, 2> times;
      for (int run = 0; run < 2 * kRuns; ++run)
        times.at(run % 2).push_back(nanoseconds_for(libraries.at(run % 2), info, work, live));
      for (std::vector<double>& each : times) std::ranges::sort(each);
      fmt::print("{}\t{}\t{:.0f}\t{:.0f}\n", threads, live, times[0][kRuns / 2],
                 times[1][kRuns / 2]);
    }
  }
}

}  // namespace
}  // namespace vkpool

int main() try { vkpool::measure(); } catch (const std::exception& error) {
  fmt::print(stderr, "vkpool_vma_speed: {}\n", error.what());
  return 1;
}
