#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vkpool/figures.h"
#include "vkpool/policy.h"
#include "vkpool/resource.h"
#include "vkpool/status.h"

// Runs any vkpool policy as an application's Vulkan allocator. docs/library.md is the manual.

namespace vkpool {

/// The application's Vulkan objects. They must outlive the pool, which never destroys them.
struct VulkanContext {
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  /// The pool submits fills to this queue, whose family must support compute.
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t queue_family = 0;
  /// The API version that the instance was created with. It must be 1.1 or later.
  uint32_t api_version = VK_API_VERSION_1_1;
  const VkAllocationCallbacks* callbacks = nullptr;
  /// Set this if the device has the bufferDeviceAddress feature enabled.
  bool buffer_device_address = false;
};

struct PoolOptions {
  /// `acquire` locks the queue and returns the context. Each call is followed by one `release` on
  /// the same thread. Only creating a pool and allocating from it call these hooks.
  std::function<VulkanContext()> acquire;
  std::function<void()> release;
  /// The policy and its options, written as for the command line's `-p`.
  std::string policy = "adaptive";
  /// A cap on reserved bytes.
  std::optional<uint64_t> budget{};
  /// The path of a .json file to record the pool's trace in. Leave it empty to record no trace.
  std::string record{};
  /// If true, each placement is checked against its neighbours for overlap and granularity.
  bool check = true;
};

/// What `Pool::create_sparse` needs to know, because Vulkan cannot be asked what was enabled.
struct SparseBinding {
  /// Set this if the device was created with the sparseBinding feature.
  bool enabled = false;
  /// The queue for binds, and its family. The hooks must lock it too. If it is null, binds go to
  /// the context's queue, where a driver may make them wait for the work before them.
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t queue_family = 0;
  /// If sparse binding cannot be used, true runs the policy without it, and false is a failure.
  bool fall_back = false;
};

struct MemoryRequest {
  /// If this is unset, device-local memory is required, unless `preferred` includes that flag.
  std::optional<VkMemoryPropertyFlags> required{};
  VkMemoryPropertyFlags preferred = 0;
  /// Must be a power of two. The device's own alignment is used if that is larger.
  uint64_t alignment = 1;
  /// Asks for a block of its own, like a dedicated allocation in VMA.
  bool separate = false;
  /// Identifies the stream, for policies that keep each stream's memory apart.
  uint64_t stream = 0;
};

struct BufferRequest {
  /// The size in bytes. It may be left 0 if `shape` is given.
  uint64_t size = 0;
  std::vector<uint64_t> shape{};
  /// The element type, such as "f32" or "i8". It defaults to f32 with a shape, and to u8 without.
  std::string_view dtype{};
  /// The pool adds both transfer usages.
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
  /// Only the flags that allow cube, array and other-format views are accepted.
  VkImageCreateFlags flags = 0;
  /// The pool adds both transfer usages where the format supports them.
  VkImageUsageFlags usage = VK_IMAGE_USAGE_SAMPLED_BIT;
  Fill fill = Fill::none;
  std::string_view tag{};
  MemoryRequest memory{};
};

/// A buffer or an image, bound to memory. The pool owns the handles, so do not destroy them.
struct Allocation {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkImage image = VK_NULL_HANDLE;
  /// This is VK_IMAGE_LAYOUT_GENERAL after a fill.
  VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
  /// This is null for a stitched buffer, which is bound to several. Such a buffer may be longer
  /// than `size`, over memory that others use, so never pass VK_WHOLE_SIZE for it.
  VkDeviceMemory memory = VK_NULL_HANDLE;
  uint64_t offset = 0;
  /// The size that was requested, in bytes.
  uint64_t size = 0;
  uint32_t memory_type = 0;
  /// Points to the first byte if host-visible memory was requested and obtained, and is null if
  /// not.
  void* mapped = nullptr;
  /// These two identify the allocation to its pool. Do not change them.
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

/// Any thread may call any method. No method throws, prints or exits. A method that returns an
/// optional `Failure` returns std::nullopt on success.
class VKPOOL_API Pool {
 public:
  static Outcome<Pool> create(const PoolOptions& options);
  /// Runs a policy of your own in place of `options.policy`.
  static Outcome<Pool> create(const PoolOptions& options, const PolicyFactory& policy);
  /// These two let the policy use sparse binding. `stitch` needs that, and `create` refuses it.
  static Outcome<Pool> create_sparse(const PoolOptions& options, const SparseBinding& sparse);
  static Outcome<Pool> create_sparse(const PoolOptions& options, const SparseBinding& sparse,
                                     const PolicyFactory& policy);

  Pool(Pool&& other) noexcept;
  Pool& operator=(Pool&& other) noexcept;
  /// Destroys every allocation that the pool handed out. The device must have finished with them.
  ~Pool();

  /// A requested fill is ordered before any work that is later submitted to the same queue.
  Outcome<Allocation> allocate(const BufferRequest& request);
  /// Adds VkBufferUsageFlags2 to the usage. The higher ones need the maintenance5 feature.
  Outcome<Allocation> allocate(const BufferRequest& request, uint64_t more_usage);
  Outcome<Allocation> allocate_image(const ImageRequest& request);
  /// Lists the formats that the image's views may have. It needs Vulkan 1.2 or its extension.
  Outcome<Allocation> allocate_image(const ImageRequest& request,
                                     const std::vector<VkFormat>& view_formats);
  /// Frees the allocation once `after` signals. Without `after`, the device must be done with it.
  [[nodiscard]] std::optional<Failure> give_back(const Allocation& allocation, After after = {});
  /// Frees the given-back allocations whose wait is over, as `allocate` and `clear` also do, and
  /// returns how many still wait. Call it before you reset or destroy a fence that you passed.
  Outcome<uint64_t> collect();
  /// Gives cached, unused memory back to the device.
  [[nodiscard]] std::optional<Failure> clear();
  /// Waits for all fills, so that another queue may use their results.
  [[nodiscard]] std::optional<Failure> finish_fills();

  /// For mapped memory that may not be coherent, call `flush` after the host writes, and
  /// `invalidate` before it reads.
  [[nodiscard]] std::optional<Failure> flush(const Allocation& allocation);
  [[nodiscard]] std::optional<Failure> invalidate(const Allocation& allocation);

  /// Records that one operation, such as a dispatch or a render pass, reads or writes these
  /// allocations. It changes only the trace, where `vkpool what-if` needs it.
  [[nodiscard]] std::optional<Failure> use(
      std::initializer_list<std::reference_wrapper<const Allocation>> allocations);
  [[nodiscard]] std::optional<Failure> use(std::span<const Allocation> allocations);
  /// Starts a phase, such as a step, a token or a frame.
  void mark(std::string_view name);
  /// Returns the figures so far. The `final_` fields hold the current values.
  Figures statistics() const;
  /// Returns the binds so far, or std::nullopt if the pool runs without sparse binding.
  std::optional<BindFigures> bind_statistics() const;
  /// Closes the trace. Returns a failure if any part of it could not be written.
  [[nodiscard]] std::optional<Failure> end_recording();

 private:
  explicit Pool(std::unique_ptr<PoolState> state);

  std::unique_ptr<PoolState> state_;
};

}  // namespace vkpool
