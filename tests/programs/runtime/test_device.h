#pragma once

#include <vk_mem_alloc.h>

#include <string>
#include <vector>

#include "mock_driver.h"

/// The first real device, under validation, or a mock. It reaches buffers without any allocator.
class TestDevice {
 public:
  /// `name` is "real" or that of a mock.
  explicit TestDevice(const std::string& name);
  TestDevice(const TestDevice&) = delete;
  TestDevice& operator=(const TestDevice&) = delete;
  /// Ends the program if anything is left, or if validation found a fault.
  ~TestDevice();

  VmaAllocatorCreateInfo allocator_info() const;
  void write(VkBuffer buffer, const std::vector<uint8_t>& bytes);
  std::vector<uint8_t> read(VkBuffer buffer, size_t size);

  template <typename Function>
  Function function(const char* name) const {
    return reinterpret_cast<Function>(
        (is_real_ ? vkGetDeviceProcAddr : mock::get_device_proc_addr)(device_, name));
  }
  VkDevice handle() const { return device_; }
  bool is_real() const { return is_real_; }

  static constexpr size_t kMostBytes = 4 << 20;

 private:
  void open();
  void make_staging();
  void copy(VkBuffer from, VkBuffer to, size_t size);

  bool is_real_;
  int faults_ = 0;
  VmaVulkanFunctions functions_{mock::get_instance_proc_addr, mock::get_device_proc_addr};
  VkInstance instance_ = mock::some_handle<VkInstance>();
  VkPhysicalDevice physical_device_ = mock::some_handle<VkPhysicalDevice>();
  VkDevice device_ = mock::some_handle<VkDevice>();
  VkDebugUtilsMessengerEXT messenger_{};
  VkQueue queue_{};
  VkCommandPool command_pool_{};
  VkCommandBuffer commands_{};
  VkBuffer staging_{};
  VkDeviceMemory staging_memory_{};
  void* staged_ = nullptr;
};

#define DEVICE_CALL(device, name, ...) \
  (device).function<PFN_##name>(#name)((device).handle(), __VA_ARGS__)
