// The commands that may start a phase.

#include "layer/recorder.h"
#include "system/host.h"

namespace vkpool {
namespace {

template <typename Change>
void record_mark(RecordedDevice& device, Change change) {
  bool is_over = false;
  device.record([&](ResourceTracker& tracker) {
    change(device.recording.marker, tracker);
    is_over = device.recording.marker.is_complete() && device.recording.file.complete();
  });
  // `vkpool record` ends the process that it started, but it cannot reach those further down.
  if (is_over) ask_process_to_end();
}

template <auto Next, void (PhaseMarker::*Mark)(), typename... Arguments>
VKAPI_ATTR VkResult VKAPI_CALL mark_before(VkQueue queue, Arguments... arguments) {
  RecordedDevice& device = device_of(queue);
  record_mark(device, [](PhaseMarker& marker, ResourceTracker& /*tracker*/) { (marker.*Mark)(); });
  return (device.*Next)(queue, arguments...);
}

template <auto Next, typename Handle, typename... Arguments>
VKAPI_ATTR VkResult VKAPI_CALL mark_after_wait(Handle handle, Arguments... arguments) {
  RecordedDevice& device = device_of(handle);
  const VkResult result = (device.*Next)(handle, arguments...);
  if (result == VK_SUCCESS)
    record_mark(device, [](PhaseMarker& marker, ResourceTracker& /*tracker*/) { marker.wait(); });
  return result;
}

/// Reading a semaphore always succeeds, so only a higher value shows that work has finished.
template <auto Next>
VKAPI_ATTR VkResult VKAPI_CALL mark_after_poll(VkDevice handle, VkSemaphore semaphore,
                                               uint64_t* value) {
  RecordedDevice& device = device_of(handle);
  const VkResult result = (device.*Next)(handle, semaphore, value);
  if (result != VK_SUCCESS) return result;
  record_mark(device, [&](PhaseMarker& marker, ResourceTracker& /*tracker*/) {
    if (std::exchange(device.polled_values[semaphore], *value) < *value) marker.wait();
  });
  return result;
}

/// A label that is still open belongs to its command buffer, and no longer to the thread.
template <auto Next, typename Result, typename Handle, typename... Arguments>
VKAPI_ATTR Result VKAPI_CALL leave_commands(Handle handle, Arguments... arguments) {
  RecordedDevice& device = device_of(handle);
  if (device.has_command_labels) {
    device.record([](ResourceTracker& tracker) {
      while (!tracker.is_outermost(own_thread_id(), MarkSource::command_label))
        tracker.close_label(own_thread_id(), MarkSource::command_label);
    });
  }
  return (device.*Next)(handle, arguments...);
}

/// The driver may lack the label commands, which the loader then provides by itself.
template <auto Next, MarkSource Kind, bool Opens, typename Handle>
VKAPI_ATTR void VKAPI_CALL add_label(Handle handle, const VkDebugUtilsLabelEXT* label) {
  RecordedDevice& device = device_of(handle);
  const std::string_view name =
      std::string_view(label->pLabelName != nullptr ? label->pLabelName : "")
          .substr(0, kMostNameBytes);
  if (Kind == MarkSource::command_label) device.has_command_labels = true;
  record_mark(device, [&](PhaseMarker& marker, ResourceTracker& tracker) {
    if (tracker.is_outermost(own_thread_id(), Kind)) marker.label(Kind, name);
    if (Opens) tracker.open_label(own_thread_id(), Kind, name);
  });
  if (device.*Next != nullptr) (device.*Next)(handle, label);
}

template <auto Next, MarkSource Kind, typename Handle>
VKAPI_ATTR void VKAPI_CALL close_label(Handle handle) {
  RecordedDevice& device = device_of(handle);
  device.record([](ResourceTracker& tracker) { tracker.close_label(own_thread_id(), Kind); });
  if (device.*Next != nullptr) (device.*Next)(handle);
}

// NOLINTBEGIN(readability-identifier-naming): the list of hooks finds each by its command's name.
namespace hook {

#define VKPOOL_HOOK(command, function, ...) \
  constexpr PFN_vk##command command = function<&RecordedDevice::command, __VA_ARGS__>
VKPOOL_HOOK(QueueSubmit, mark_before, &PhaseMarker::submit);
VKPOOL_HOOK(QueueSubmit2, mark_before, &PhaseMarker::submit);
VKPOOL_HOOK(QueueSubmit2KHR, mark_before, &PhaseMarker::submit);
VKPOOL_HOOK(QueuePresentKHR, mark_before, &PhaseMarker::present);
VKPOOL_HOOK(QueueWaitIdle, mark_after_wait, VkQueue);
VKPOOL_HOOK(DeviceWaitIdle, mark_after_wait, VkDevice);
VKPOOL_HOOK(WaitForFences, mark_after_wait, VkDevice);
VKPOOL_HOOK(GetFenceStatus, mark_after_wait, VkDevice);
VKPOOL_HOOK(WaitSemaphores, mark_after_wait, VkDevice);
VKPOOL_HOOK(WaitSemaphoresKHR, mark_after_wait, VkDevice);
VKPOOL_HOOK(QueueBeginDebugUtilsLabelEXT, add_label, MarkSource::queue_label, true);
VKPOOL_HOOK(QueueInsertDebugUtilsLabelEXT, add_label, MarkSource::queue_label, false);
VKPOOL_HOOK(QueueEndDebugUtilsLabelEXT, close_label, MarkSource::queue_label);
VKPOOL_HOOK(CmdBeginDebugUtilsLabelEXT, add_label, MarkSource::command_label, true);
VKPOOL_HOOK(CmdEndDebugUtilsLabelEXT, close_label, MarkSource::command_label);
VKPOOL_HOOK(EndCommandBuffer, leave_commands, VkResult);
VKPOOL_HOOK(ResetCommandBuffer, leave_commands, VkResult);
VKPOOL_HOOK(ResetCommandPool, leave_commands, VkResult);
VKPOOL_HOOK(FreeCommandBuffers, leave_commands, void);
#undef VKPOOL_HOOK
constexpr PFN_vkGetSemaphoreCounterValue GetSemaphoreCounterValue =
    mark_after_poll<&RecordedDevice::GetSemaphoreCounterValue>;
constexpr PFN_vkGetSemaphoreCounterValue GetSemaphoreCounterValueKHR =
    mark_after_poll<&RecordedDevice::GetSemaphoreCounterValueKHR>;

}  // namespace hook
// NOLINTEND(readability-identifier-naming)

}  // namespace

PFN_vkVoidFunction find_phase_hook(std::string_view name) {
  VKPOOL_PHASE_HOOKS(VKPOOL_FIND_HOOK)
  return nullptr;
}

}  // namespace vkpool
