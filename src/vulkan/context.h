#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/result.h"
#include "core/stopwatch.h"
#include "vulkan/adapter.h"
#include "vulkan/host_memory.h"

namespace vkpool {

/// The driver calls that are counted and timed.
enum class Call : uint8_t {
  allocate_memory,
  free_memory,
  create_buffer,
  buffer_requirements,
  bind_buffer,
  destroy_buffer,
  create_image,
  image_requirements,
  bind_image,
  destroy_image,
  bind_sparse,
  queue_submit,
};
inline constexpr size_t kCallCount = static_cast<size_t>(Call::queue_submit) + 1;

const char* name_of(Call call);

/// A device that the application owns.
struct BorrowedDevice {
  VkDevice device;
  VkQueue queue;
  const VkAllocationCallbacks* callbacks;
  bool device_addresses;
  /// This is null unless the application has enabled sparse binding.
  VkQueue sparse_queue;
  FunctionLoader functions;
};

/// A logical device with its queue and functions.
class Context {
 public:
  /// Throws a DeviceError.
  Context(const Adapter& adapter, std::vector<std::string> extensions);
  Context(const Adapter& adapter, const BorrowedDevice& borrowed);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  const Adapter& adapter() const { return adapter_; }
  VkDevice device() const { return device_; }
  VkQueue queue() const { return queue_; }
  /// Returns null without sparse binding. It may be the same as `queue`.
  VkQueue sparse_queue() const { return sparse_queue_; }
  const DeviceCalls& vk() const { return table_; }
  const HostMemory& host_memory() const { return host_memory_; }
  const VkAllocationCallbacks* callbacks() const { return callbacks_; }
  bool is_borrowed() const { return borrowed_; }
  /// Throws CallFailed.
  bool is_signalled(VkFence fence) const;
  bool enabled(std::string_view extension) const;
  /// Returns true if the user has enabled any extension that vkpool would not have.
  bool has_chosen_extensions() const;
  bool has_device_addresses() const { return device_addresses_; }
  /// Throws an InputError, which names `flag`, if a buffer wants an address and none can be had.
  void require_address_flag(uint64_t buffer_usage, const char* flag) const;

  /// For the application's own buffer or image, which is not counted. Either may be null.
  void destroy_own(VkBuffer buffer, VkImage image) const {
    if (buffer != VK_NULL_HANDLE) table_.vkDestroyBuffer(device_, buffer, callbacks_);
    if (image != VK_NULL_HANDLE) table_.vkDestroyImage(device_, image, callbacks_);
  }
  /// Flushes or invalidates. Throws CallFailed.
  void synchronise(std::span<const VkMappedMemoryRange> ranges, bool to_device) const;

  /// Makes a call for the replay itself, counted and timed. Throws CallFailed.
  template <typename Function, typename... Args>
  void counted(Call call, Function function, Args... args) {
    DriverCall& tally = calls_[static_cast<size_t>(call)];
    const uint32_t weight = count_call(tally);
    std::optional<Stopwatch> watch;
    if (weight != 0) watch.emplace();
    VkResult result = VK_SUCCESS;
    if constexpr (std::is_void_v<std::invoke_result_t<Function, Args...>>) {
      function(args...);
    } else {
      result = function(args...);
    }
    if (watch) tally.seconds += watch->seconds() * weight;
    if (result != VK_SUCCESS) require_success(result, name_of(call));
  }
  const std::array<DriverCall, kCallCount>& calls() const { return calls_; }

 private:
  /// Returns the number of calls that this call's time stands for. Reading the clock would double
  /// the cost of a call that takes under a microsecond, so only one in 16 such calls is timed.
  static uint32_t count_call(DriverCall& tally) {
    if (++tally.count <= 200 || tally.seconds > 1e-6 * static_cast<double>(tally.count)) return 1;
    return sample_weight(tally.count, 4);
  }

  const Adapter& adapter_;
  std::vector<std::string> extensions_;
  HostMemory host_memory_;
  const VkAllocationCallbacks* callbacks_ = host_memory_.callbacks();
  bool borrowed_ = false;
  VkDevice device_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  VkQueue sparse_queue_ = VK_NULL_HANDLE;
  DeviceCalls table_{};
  bool device_addresses_ = false;
  std::array<DriverCall, kCallCount> calls_;
};

/// Owns a Vulkan object that was created with the context's callbacks.
template <typename Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  template <typename Create, typename Info>
  Owned(const Context& context, Create create, const Info& info, Destroy destroy, const char* call)
      : context_(context), destroy_(destroy) {
    require_success(create(context.device(), &info, context.callbacks(), &handle_), call);
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { destroy_(context_.device(), handle_, context_.callbacks()); }

  const Handle& get() const { return handle_; }

 private:
  const Context& context_;
  Destroy destroy_;
  Handle handle_ = VK_NULL_HANDLE;
};

}  // namespace vkpool
