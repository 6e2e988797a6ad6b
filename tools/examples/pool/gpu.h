#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

// The application's own Vulkan code, which knows nothing of vkpool.

/// A device with one compute queue, and a pipeline that adds two arrays. It throws on any error.
struct Gpu {
  /// With `validate`, each of the validation layer's messages is printed and counted.
  Gpu(bool validate, std::atomic<int>& messages);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  VkInstance instance = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  bool sparse_binding = false;
  uint32_t queue_family = 0;
  VkQueue queue = VK_NULL_HANDLE;
  std::mutex queue_mutex;
  VkDescriptorSetLayout set_layout = VK_NULL_HANDLE;
  VkPipelineLayout layout = VK_NULL_HANDLE;
  VkPipeline pipeline = VK_NULL_HANDLE;
};

/// One thread's work, whose progress is a timeline.
class Stream {
 public:
  static constexpr uint32_t kMostInFlight = 16;

  explicit Stream(Gpu& gpu);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// Submits buffers[2] = buffers[0] + buffers[1], and gives the value that its end signals.
  uint64_t add(const std::array<VkBuffer, 3>& buffers, uint32_t count);
  void wait();
  VkSemaphore timeline() const { return timeline_; }

 private:
  Gpu& gpu_;
  VkSemaphore timeline_ = VK_NULL_HANDLE;
  VkCommandPool commands_ = VK_NULL_HANDLE;
  VkDescriptorPool sets_ = VK_NULL_HANDLE;
  std::array<VkCommandBuffer, kMostInFlight> command_buffers_{};
  uint32_t in_flight_ = 0;
  uint64_t submitted_ = 0;
};
