#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "layer/stacks.h"
#include "layer/trace_file.h"
#include "trace/resource_tracker.h"

namespace vkpool {

/// The device-level commands that the layer calls. Aliases are separate entry points.
// clang-format off
#define VKPOOL_DEVICE_HOOKS(X) \
  X(AllocateMemory) X(FreeMemory) X(CreateBuffer) X(DestroyBuffer) X(CreateImage) X(DestroyImage) \
  X(BindBufferMemory) X(BindBufferMemory2) X(BindBufferMemory2KHR) \
  X(BindImageMemory) X(BindImageMemory2) X(BindImageMemory2KHR) \
  X(QueueSubmit) X(QueueSubmit2) X(QueueSubmit2KHR) X(QueuePresentKHR) \
  X(SetDebugUtilsObjectNameEXT) X(DebugMarkerSetObjectNameEXT) X(DestroyDevice)
#define VKPOOL_DEVICE_QUERIES(X) \
  X(GetBufferMemoryRequirements) X(GetImageMemoryRequirements) \
  X(GetImageMemoryRequirements2) X(GetImageMemoryRequirements2KHR)
// clang-format on

/// One process's use of one GPU, through any number of logical devices.
struct Recording {
  explicit Recording(std::string_view source) : file(next_trace_path(), source) {}

  /// Orders the events. It is never held during a call to the driver.
  std::mutex mutex;
  TraceFile file;
  uint64_t next_id = 0;
  uint64_t devices = 0;
  /// What the last destroyed device still held shows as never returned, unless recording goes on.
  std::optional<ResourceTracker> last_destroyed;
  /// True in a forked child, whose parent still writes the file.
  bool abandoned = false;
};

struct RecordedDevice {
  explicit RecordedDevice(Recording& into) : recording(into), tracker(into.file, into.next_id) {}

  /// Runs `change` on the tracker, in order with all other threads. Nothing is thrown into the
  /// program.
  template <typename Change>
  void record(Change change) noexcept {
    if (recording.abandoned) return;
    const std::lock_guard lock(recording.mutex);
    try {
      change(tracker);
    } catch (const std::exception&) {
      recording.file.abandon();
    }
  }

  Recording& recording;
  ResourceTracker tracker;
  VkPhysicalDeviceMemoryProperties memory{};
  PFN_vkGetDeviceProcAddr get_proc_address = nullptr;
  /// The next layer's commands.
#define VKPOOL_DECLARE_NEXT(name) PFN_vk##name name = nullptr;
  VKPOOL_DEVICE_HOOKS(VKPOOL_DECLARE_NEXT)
  VKPOOL_DEVICE_QUERIES(VKPOOL_DECLARE_NEXT)
#undef VKPOOL_DECLARE_NEXT
};

struct RecordedInstance {
  VkInstance handle = VK_NULL_HANDLE;
  PFN_vkGetInstanceProcAddr get_proc_address = nullptr;
  PFN_vkDestroyInstance destroy = nullptr;
  PFN_vkEnumeratePhysicalDevices enumerate = nullptr;
  PFN_vkGetPhysicalDeviceProperties get_properties = nullptr;
  PFN_vkGetPhysicalDeviceMemoryProperties get_memory_properties = nullptr;
};

/// All that the layer knows in this process. Any thread may call any method.
class Recorder {
 public:
  /// It is never destroyed, because other threads may still be calling Vulkan at exit.
  static Recorder& get();

  void add_instance(const RecordedInstance& instance);
  /// `handle` is an instance or one of its physical devices.
  RecordedInstance instance_of(const void* handle);
  void remove_instance(const void* handle);

  RecordedDevice& add_device(VkDevice device, const VkPhysicalDeviceProperties& properties,
                             const std::string& identity);
  /// `handle` is a device or one of its queues.
  RecordedDevice& device_of(const void* handle);
  void remove_device(VkDevice device);

  /// Returns null unless stacks are being recorded.
  const Stacks::Stack* current_stack() { return stacks_ ? &stacks_->current() : nullptr; }

 private:
  Recorder();
  void end_all();

  std::mutex mutex_;
  std::unordered_map<const void*, RecordedInstance> instances_;
  std::unordered_map<const void*, std::unique_ptr<RecordedDevice>> devices_;
  /// Keyed by the physical device's identity.
  std::map<std::string, std::unique_ptr<Recording>> recordings_;
  /// In a forked child, this holds the parent's recordings.
  std::vector<std::unique_ptr<Recording>> abandoned_;
  std::unique_ptr<Stacks> stacks_;
};

/// The layer's version of a device-level command; null if it has none.
PFN_vkVoidFunction find_device_hook(std::string_view name);

}  // namespace vkpool
