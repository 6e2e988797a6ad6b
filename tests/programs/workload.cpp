// A Vulkan program that knows nothing of vkpool. Each argument is a scene, played in order.

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#endif
#include <volk.h>

#include <bit>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <random>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

namespace {

void require(VkResult result) {
  if (result != VK_SUCCESS) std::abort();
}

class Gpu {
 public:
  Gpu() {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = VK_API_VERSION_1_1};
    const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    const VkInstanceCreateInfo instance_info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                             nullptr,
                                             0,
                                             &application,
                                             0,
                                             nullptr,
                                             1,
                                             &extension};
    require(volkInitialize());
    require(vkCreateInstance(&instance_info, nullptr, &instance_));
    volkLoadInstance(instance_);
    uint32_t count = 1;
    VkPhysicalDevice physical{};
    vkEnumeratePhysicalDevices(instance_, &count, &physical);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
    const VkDeviceCreateInfo device_info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1,
                                         &queue};
    require(vkCreateDevice(physical, &device_info, nullptr, &device_));

    VkMemoryRequirements needs{};
    VkBuffer probe = create(64);
    vkGetBufferMemoryRequirements(device_, probe, &needs);
    destroy(probe);
    memory_type_ = static_cast<uint32_t>(std::countr_zero(needs.memoryTypeBits));
    const VkMemoryAllocateInfo memory_info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, 1 << 20,
                                           memory_type_};
    require(vkAllocateMemory(device_, &memory_info, nullptr, &memory_));
  }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() {
    vkFreeMemory(device_, memory_, nullptr);
    vkDestroyDevice(device_, nullptr);
    vkDestroyInstance(instance_, nullptr);
  }

  VkBuffer create(uint64_t size) {
    const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size,
                                  VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    VkBuffer buffer{};
    require(vkCreateBuffer(device_, &info, nullptr, &buffer));
    return buffer;
  }

  VkBuffer bind(VkBuffer buffer, uint64_t offset) {
    const VkBindBufferMemoryInfo info{VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO, nullptr, buffer,
                                      memory_, offset};
    require(offset == 0 ? vkBindBufferMemory(device_, buffer, memory_, 0)
                        : vkBindBufferMemory2(device_, 1, &info));
    return buffer;
  }

  VkBuffer name(VkBuffer buffer, const char* text) {
    const VkDebugUtilsObjectNameInfoEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                             nullptr, VK_OBJECT_TYPE_BUFFER,
                                             reinterpret_cast<uint64_t>(buffer), text};
    require(vkSetDebugUtilsObjectNameEXT(device_, &info));
    return buffer;
  }

  void destroy(VkBuffer buffer) { vkDestroyBuffer(device_, buffer, nullptr); }

  void submit() {
    VkQueue queue{};
    vkGetDeviceQueue(device_, 0, 0, &queue);
    require(vkQueueSubmit(queue, 0, nullptr, VK_NULL_HANDLE));
  }

  void wait() { require(vkDeviceWaitIdle(device_)); }

  void map() {
    void* address = nullptr;
    require(vkMapMemory(device_, memory_, 0, VK_WHOLE_SIZE, 0, &address));
  }

  template <typename Work>
  void label(const char* text, Work work) {
    VkQueue queue{};
    vkGetDeviceQueue(device_, 0, 0, &queue);
    const VkDebugUtilsLabelEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, text};
    vkQueueBeginDebugUtilsLabelEXT(queue, &info);
    work();
    vkQueueEndDebugUtilsLabelEXT(queue);
  }

  /// A driver without maintenance5 skips the chained struct, and sees the older field.
  void make_with_chained_structs() {
    const struct {
      int32_t type = 1000470006;
      const void* next = nullptr;
      uint64_t usage = VK_BUFFER_USAGE_INDEX_BUFFER_BIT | uint64_t{1} << 32;
    } wide;
    const VkBufferCreateInfo buffer_info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &wide, 0, 64,
                                         VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    VkBuffer buffer{};
    require(vkCreateBuffer(device_, &buffer_info, nullptr, &buffer));
    destroy(bind(buffer, 0));

    const VkFormat view = VK_FORMAT_R8G8B8A8_UNORM;
    const VkImageFormatListCreateInfo list{VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO, nullptr,
                                           1, &view};
    const VkImageCreateInfo image_info{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                       &list,
                                       VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
                                       VK_IMAGE_TYPE_2D,
                                       VK_FORMAT_R8G8B8A8_SRGB,
                                       {4, 4, 1},
                                       1,
                                       1,
                                       VK_SAMPLE_COUNT_1_BIT,
                                       VK_IMAGE_TILING_OPTIMAL,
                                       VK_IMAGE_USAGE_SAMPLED_BIT};
    VkImage image{};
    require(vkCreateImage(device_, &image_info, nullptr, &image));
    require(vkBindImageMemory(device_, image, memory_, 0));
    vkDestroyImage(device_, image, nullptr);
  }

  /// A buffer in memory of its own.
  std::pair<VkBuffer, VkDeviceMemory> make(uint64_t size) {
    VkBuffer buffer = create(size);
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(device_, buffer, &needs);
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
                                    memory_type_};
    VkDeviceMemory memory{};
    require(vkAllocateMemory(device_, &info, nullptr, &memory));
    require(vkBindBufferMemory(device_, buffer, memory, 0));
    return {buffer, memory};
  }

  void unmake(std::pair<VkBuffer, VkDeviceMemory> made) {
    destroy(made.first);
    vkFreeMemory(device_, made.second, nullptr);
  }

  void ask_for_too_much() {
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr,
                                    VkDeviceSize{1} << 50, memory_type_};
    VkDeviceMemory memory{};
    if (vkAllocateMemory(device_, &info, nullptr, &memory) == VK_SUCCESS) std::abort();
  }

 private:
  uint32_t memory_type_ = 0;
  VkInstance instance_{};
  VkDevice device_{};
  VkDeviceMemory memory_{};
};

[[gnu::noinline]] void play_basics(Gpu& gpu) {
  VkBuffer early = gpu.bind(gpu.name(gpu.create(4096), "named \"early\""), 0);
  VkBuffer late = gpu.name(gpu.bind(gpu.create(8192), 65536), "named late \xff");
  VkBuffer alias = gpu.bind(gpu.create(1024), 0);
  gpu.submit();
  for (VkBuffer buffer : {early, late, alias, VkBuffer{}}) gpu.destroy(buffer);
}

[[gnu::noinline]] void play_refusal(Gpu& gpu) {
  VkBuffer pin = gpu.bind(gpu.name(gpu.create(4096), "pin"), 1 << 18);
  gpu.ask_for_too_much();
  gpu.destroy(pin);
}

void play_cycles(Gpu& gpu, int count) {
  for (int cycle = 0; cycle < count; ++cycle) gpu.destroy(gpu.bind(gpu.create(256), 0));
}

void play_steps(Gpu& gpu, uint64_t count) {
  for (uint64_t step = 0; step < count; ++step) {
    play_cycles(gpu, 1);
    gpu.submit();
    gpu.submit();
    gpu.wait();
  }
}

void play_labels(Gpu& gpu) {
  for (const char* step : {"prefill", "decode", "decode"})
    gpu.label(step, [&] { gpu.label("attention", [&] { play_steps(gpu, 2); }); });
}

void play_late_map(Gpu& gpu) {
  const auto unmapped = gpu.make(1024);
  VkBuffer mapped = gpu.bind(gpu.create(2048), 0);
  gpu.map();
  gpu.destroy(mapped);
  gpu.unmake(unmapped);
}

/// Workers stream assets beside each other, so no two runs have the same order.
void play_threads(Gpu& gpu, uint64_t percent) {
  const auto scene = gpu.make((uint64_t{128} << 20) * percent / 100);
  // These outlive the threads, so that the peak is alike even if the threads run one after another.
  std::vector<std::deque<std::pair<VkBuffer, VkDeviceMemory>>> assets(4);
  const auto work = [&](unsigned seed) {
    std::minstd_rand random(seed);
    auto& held = assets[seed - 1];
    for (int asset = 0; asset < 300; ++asset) {
      held.push_back(gpu.make((uint64_t{64 << 10} << random() % 5) * percent / 100));
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 200));
      for (; held.size() > 6; held.pop_front()) gpu.unmake(held.front());
    }
  };
  {
    std::vector<std::jthread> workers;
    for (unsigned seed = 1; seed <= assets.size(); ++seed) workers.emplace_back(work, seed);
  }
  for (const auto& held : assets) {
    for (const auto& made : held) gpu.unmake(made);
  }
  gpu.unmake(scene);
}

void play_timing(Gpu& gpu) {
  constexpr int kCycles = 500'000;
  const auto start = std::chrono::steady_clock::now();
  play_cycles(gpu, kCycles);
  std::printf(
      "%.0f ns for a create, bind and destroy\n",
      std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() /
          kCycles);
}

/// No library gets to run its code for the end of the process.
void leave_at_once(int code) {
#ifdef _WIN32
  ::TerminateProcess(::GetCurrentProcess(), code);
#else
  std::_Exit(code);
#endif
}

/// A string's letters are in memory that cannot be written.
void crash() { *const_cast<volatile char*>("constant") = 0; }

#ifndef _WIN32
/// The child uses its parent's device, which must not reach the parent's trace.
void play_fork(Gpu& gpu) {
  if (::fork() == 0) {
    play_cycles(gpu, 7);
    ::_exit(0);
  }
  ::wait(nullptr);
}

/// As a daemon does when it closes what it did not open, and then opens files of its own.
void take_descriptor() {
  const int own = ::creat("own", 0644);
  for (int other = 3; other < own; ++other) {
    std::error_code ignored;
    if (std::filesystem::equivalent("/proc/self/fd/" + std::to_string(other), "t.json", ignored))
      ::dup2(own, other);
  }
}
#endif

}  // namespace

int main(int argc, char** argv) {
  Gpu gpu;
  const std::map<std::string_view, std::function<void()>> scenes{
      {"basics", [&] { play_basics(gpu); }},
      {"refusal", [&] { play_refusal(gpu); }},
      {"cycles", [&] { play_cycles(gpu, 5000); }},
      {"threads", [&] { play_threads(gpu, 100); }},
      {"threads-and-more", [&] { play_threads(gpu, 110); }},
      {"steps", [&] { play_steps(gpu, 5); }},
      {"forever", [&] { play_steps(gpu, UINT64_MAX); }},
      {"exit-on-term", [] { std::signal(SIGTERM, std::exit); }},
      {"labels", [&] { play_labels(gpu); }},
      {"late-map", [&] { play_late_map(gpu); }},
      {"chains", [&] { gpu.make_with_chained_structs(); }},
      {"quick-exit", [] { leave_at_once(0); }},
      {"quick-failure", [] { leave_at_once(1); }},
      {"timing", [&] { play_timing(gpu); }},
      {"crash", crash},
#ifndef _WIN32
      {"fork", [&] { play_fork(gpu); }},
      {"take-descriptor", [] { take_descriptor(); }},
      {"kill", [] { std::raise(SIGKILL); }},
      {"kill-group", [] { ::kill(0, SIGKILL); }},
#endif
      {"second-device", [] {
         Gpu second;
         play_basics(second);
       }}};
  for (const std::string_view scene : std::span(argv + 1, argc - 1)) scenes.at(scene)();
}
