#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "layer/stacks.h"
#include "layer/trace_file.h"
#include "trace/phase_marker.h"
#include "trace/resource_tracker.h"

namespace vkpool {

/// This has the layout of VkMemoryMapInfo up to the memory, because older headers lack that struct.
struct MemoryMapInfo {
  VkStructureType type;
  const void* next;
  VkMemoryMapFlags flags;
  VkDeviceMemory memory;
};
// NOLINTBEGIN(readability-identifier-naming): these hide the names of newer headers.
using PFN_vkMapMemory2 = VkResult(VKAPI_PTR*)(VkDevice, const MemoryMapInfo*, void**);
using PFN_vkMapMemory2KHR = PFN_vkMapMemory2;
// NOLINTEND(readability-identifier-naming)

/// The longest name or label that is recorded.
inline constexpr size_t kMostNameBytes = 1000;

/// The device-level commands that the layer calls. Aliases are separate entry points.
// clang-format off
#define VKPOOL_RESOURCE_HOOKS(X) \
  X(AllocateMemory) X(FreeMemory) X(MapMemory) X(MapMemory2) X(MapMemory2KHR) \
  X(CreateBuffer) X(DestroyBuffer) X(CreateImage) X(DestroyImage) \
  X(BindBufferMemory) X(BindBufferMemory2) X(BindBufferMemory2KHR) \
  X(BindImageMemory) X(BindImageMemory2) X(BindImageMemory2KHR) \
  X(CreateSwapchainKHR) X(DestroySwapchainKHR) \
  X(SetDebugUtilsObjectNameEXT) X(DebugMarkerSetObjectNameEXT) X(DestroyDevice)
#define VKPOOL_PHASE_HOOKS(X) \
  X(QueueSubmit) X(QueueSubmit2) X(QueueSubmit2KHR) X(QueuePresentKHR) \
  X(QueueWaitIdle) X(DeviceWaitIdle) X(WaitForFences) X(GetFenceStatus) \
  X(WaitSemaphores) X(WaitSemaphoresKHR) X(GetSemaphoreCounterValue) X(GetSemaphoreCounterValueKHR) \
  X(EndCommandBuffer) X(ResetCommandBuffer) X(ResetCommandPool) X(FreeCommandBuffers) \
  X(QueueBeginDebugUtilsLabelEXT) X(QueueEndDebugUtilsLabelEXT) X(QueueInsertDebugUtilsLabelEXT) \
  X(CmdBeginDebugUtilsLabelEXT) X(CmdEndDebugUtilsLabelEXT)
#define VKPOOL_DEVICE_HOOKS(X) VKPOOL_RESOURCE_HOOKS(X) VKPOOL_PHASE_HOOKS(X)
#define VKPOOL_DEVICE_QUERIES(X) \
  X(GetBufferMemoryRequirements) X(GetImageMemoryRequirements) \
  X(GetImageMemoryRequirements2) X(GetImageMemoryRequirements2KHR) X(GetSwapchainImagesKHR)
// clang-format on

/// One process's use of one GPU, through any number of logical devices.
struct Recording {
  Recording(std::string_view source, uint64_t most_marks)
      : file(source), marker(file, most_marks) {}

  /// Orders the events. It is never held during a call to the driver.
  std::mutex mutex;
  TraceFile file;
  PhaseMarker marker;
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
  /// The last value that the program read from each timeline semaphore. `record` guards it.
  std::unordered_map<VkSemaphore, uint64_t> polled_values;
  std::atomic<bool> has_command_labels = false;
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
  /// `handle` is a device or one of its queues or command buffers.
  RecordedDevice& device_of(const void* handle);
  void remove_device(VkDevice device);

  /// The result is empty unless stacks are being recorded.
  std::string_view current_stack() { return stacks_ ? stacks_->current() : std::string_view(); }

 private:
  Recorder();
  void end_all();

  std::mutex mutex_;
  std::unordered_map<const void*, RecordedInstance> instances_;
  std::unordered_map<const void*, std::unique_ptr<RecordedDevice>> devices_;
  /// The first few devices are also here, where every call finds its own without the lock.
  struct Shortcut {
    std::atomic<const void*> key = nullptr;
    RecordedDevice* device = nullptr;
  };
  std::array<Shortcut, 4> shortcuts_;
  /// Keyed by the physical device's identity.
  std::map<std::string, std::unique_ptr<Recording>> recordings_;
  /// In a forked child, this holds the parent's recordings.
  std::vector<std::unique_ptr<Recording>> abandoned_;
  std::unique_ptr<Stacks> stacks_;
  uint64_t most_marks_ = 0;
};

inline RecordedDevice& device_of(const void* handle) { return Recorder::get().device_of(handle); }

/// Each returns the layer's version of a device-level command, or null if it has none.
PFN_vkVoidFunction find_resource_hook(std::string_view name);
PFN_vkVoidFunction find_phase_hook(std::string_view name);
/// The body of those two, for each command of their lists.
#define VKPOOL_FIND_HOOK(command) \
  if (name == "vk" #command) return reinterpret_cast<PFN_vkVoidFunction>(hook::command);

}  // namespace vkpool
