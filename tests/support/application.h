#pragma once

#include <vector>

#include "support/drivers.h"
#include "vkpool/pool.h"
#include "vulkan/host_memory.h"

namespace vkpool::test {

/// A program that owns a validated device and lends it to pools. On its end it checks that the
/// hooks came in pairs, and that validation found no fault and no leak.
class Application {
 public:
  /// What stands between a pool and the driver. There is one for the process.
  struct Meddling {
    /// The calls that can fail, counted from 1; 0 for none.
    uint64_t failing_call = 0;
    VkResult failure = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    uint64_t calls = 0;
    bool hide_coherence = false;
    std::vector<VkMappedMemoryRange> flushed;
    uint64_t unguarded_submits = 0;
    uint64_t sparse_binds = 0;

    /// If there are any types, they and these heaps replace the driver's own. All of them are
    /// really its first type.
    std::vector<VkMemoryType> types;
    std::vector<VkMemoryHeap> heaps;
    /// A bit for each of those types that is out of memory, however empty its heap is.
    uint32_t exhausted_types = 0;
    /// Buffers this large prefer dedicated memory.
    uint64_t dedicated_from = UINT64_MAX;
    bool refuses_dedicated = false;
    /// The buffer that each allocation was dedicated to, or null.
    std::vector<VkBuffer> dedications;
  };
  static Meddling meddling;

  explicit Application(TestDriver& driver);
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application();

  PoolOptions options(const std::string& policy = "adaptive");
  Pool pool(const std::string& policy = "adaptive");

  /// Neither is signalled.
  VkFence fence();
  VkSemaphore timeline();
  void signal(VkFence fence) const;
  void signal(VkSemaphore timeline, uint64_t value) const;
  /// Copies on the queue, with no barrier before it. An image must be one 2d colour layer.
  std::vector<uint8_t> read(const Allocation& allocation, VkExtent3D extent = {});

  VulkanContext context;
  /// It is enabled wherever the driver has it.
  SparseBinding sparse;
  VolkDeviceTable vk{};
  HostMemory host_memory;
  uint64_t acquired = 0;
  uint64_t released = 0;

 private:
  TestDriver& driver_;
  std::vector<VkFence> fences_;
  std::vector<VkSemaphore> timelines_;
};

/// Gives "STATUS: MESSAGE", or "ok".
inline std::string said(const std::optional<Failure>& failure) {
  return failure ? std::string(to_string(failure->status)) + ": " + failure->message : "ok";
}

template <typename T>
std::string said(const Outcome<T>& outcome) {
  return said(failure_of(outcome));
}

}  // namespace vkpool::test
