#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "vkpool/figures.h"
#include "vkpool/policy.h"
#include "vkpool/resource.h"
#include "vkpool/status.h"

// Any of vkpool's policies as an application's Vulkan allocator. docs/library.md is the manual.

namespace vkpool {

/// The application's own objects. They outlive the pool, which never destroys them.
struct VulkanContext {
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  /// Fills are submitted here, and need a family that can compute.
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t queue_family = 0;
  /// What the instance was created with: 1.1 or later.
  uint32_t api_version = VK_API_VERSION_1_1;
  const VkAllocationCallbacks* callbacks = nullptr;
  /// The device has the bufferDeviceAddress feature enabled.
  bool buffer_device_address = false;
};

struct PoolOptions {
  /// Locks the queue and gives the context. Each call is followed by one `release` on the same
  /// thread. Only `create` and `allocate` call them.
  std::function<VulkanContext()> acquire;
  std::function<void()> release;
  /// As `-p` takes it.
  std::string policy = "adaptive";
  /// A cap on reserved bytes.
  std::optional<uint64_t> budget{};
  /// A .json file that gets the trace of all that the pool is asked; empty for none.
  std::string record{};
  /// Check each placement against its neighbours.
  bool check = true;
};

struct MemoryRequest {
  /// Without a value it is device-local, unless that is only preferred.
  std::optional<VkMemoryPropertyFlags> required{};
  VkMemoryPropertyFlags preferred = 0;
  /// A power of two; the device's requirement wins when larger.
  uint64_t alignment = 1;
  /// Asks for memory of its own.
  bool separate = false;
  /// For policies that keep streams apart.
  uint64_t stream = 0;
};

struct BufferRequest {
  /// In bytes. It may be left 0 if there is a shape.
  uint64_t size = 0;
  std::vector<uint64_t> shape{};
  /// "f32", "i8" and the like. It defaults to f32 with a shape, and to u8 without.
  std::string_view dtype{};
  /// Both transfer usages are added.
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  Fill fill = Fill::none;
  std::string_view tag{};
  MemoryRequest memory{};
};

struct ImageRequest {
  VkImageType type = VK_IMAGE_TYPE_2D;
  VkFormat format = VK_FORMAT_UNDEFINED;
  VkExtent3D extent{1, 1, 1};
  uint32_t mips = 1;
  uint32_t layers = 1;
  VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT;
  VkImageTiling tiling = VK_IMAGE_TILING_OPTIMAL;
  /// Only those for cube, array and other-format views.
  VkImageCreateFlags flags = 0;
  /// Both transfer usages are added where the format has them.
  VkImageUsageFlags usage = VK_IMAGE_USAGE_SAMPLED_BIT;
  Fill fill = Fill::none;
  std::string_view tag{};
  MemoryRequest memory{};
};

/// A buffer or an image, bound to memory. Its handles stay the pool's.
struct Allocation {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkImage image = VK_NULL_HANDLE;
  /// General after a fill.
  VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  uint64_t offset = 0;
  /// What was asked for, in bytes.
  uint64_t size = 0;
  uint32_t memory_type = 0;
  /// Its first byte, if host-visible memory was asked for and given.
  void* mapped = nullptr;
  /// How the pool knows it.
  uint64_t pool = 0;
  uint64_t id = 0;
};

/// The end of submitted work: a fence, or a value of a timeline semaphore.
struct After {
  VkFence fence = VK_NULL_HANDLE;
  VkSemaphore timeline = VK_NULL_HANDLE;
  uint64_t value = 0;
};

class PoolState;

/// Any thread may call any method. None throws, prints or exits; one that gives an optional
/// `Failure` gives nothing when it succeeds.
class Pool {
 public:
  static Outcome<Pool> create(const PoolOptions& options);
  /// Runs a policy of your own in place of `options.policy`.
  static Outcome<Pool> create(const PoolOptions& options, const PolicyFactory& policy);

  Pool(Pool&& other) noexcept;
  Pool& operator=(Pool&& other) noexcept;
  /// Destroys all that it handed out, which the device must have finished with.
  ~Pool();

  /// A fill comes before whatever is later submitted to the same queue.
  Outcome<Allocation> allocate(const BufferRequest& request);
  Outcome<Allocation> allocate_image(const ImageRequest& request);
  /// Without `after`, the device must have finished with it.
  [[nodiscard]] std::optional<Failure> give_back(const Allocation& allocation, After after = {});
  /// Takes back what has stopped waiting, as `allocate` and `clear` also do, and gives the number
  /// that still waits. Call it before you reset or destroy a fence that you passed.
  Outcome<uint64_t> collect();
  /// Gives cached, unused memory back to the device.
  [[nodiscard]] std::optional<Failure> clear();
  /// Waits for all fills, so that another queue may use their results.
  [[nodiscard]] std::optional<Failure> finish_fills();

  /// For mapped memory that may not be coherent: after the host writes, and before it reads.
  [[nodiscard]] std::optional<Failure> flush(const Allocation& allocation);
  [[nodiscard]] std::optional<Failure> invalidate(const Allocation& allocation);

  /// Starts a phase: a step, a token, a frame.
  void mark(std::string_view name);
  /// Its `final_` figures are those of this moment.
  Figures statistics() const;
  /// Closes the trace, and says if any of it could not be written.
  [[nodiscard]] std::optional<Failure> end_recording();

 private:
  explicit Pool(std::unique_ptr<PoolState> state);

  std::unique_ptr<PoolState> state_;
};

}  // namespace vkpool
