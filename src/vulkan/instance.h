#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "device/driver.h"
#include "vulkan/adapter.h"
#include "vulkan/api.h"

namespace vkpool {

struct ValidationLog {
  uint64_t count = 0;
  /// Only the first few messages are kept.
  std::vector<std::string> messages;
};

/// The loader, its layers and the devices behind it.
class Instance {
 public:
  /// Throws a DeviceError that says what to install, or what there is to choose from.
  explicit Instance(VulkanOptions options);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance();

  VkInstance handle() const { return instance_; }
  const std::vector<Adapter>& adapters() const { return adapters_; }
  /// The extensions asked for that belong to the device. Throws a DeviceError if one is missing.
  std::vector<std::string> device_extensions(const Adapter& adapter) const;

  bool validating() const { return options_.validate; }
  /// What validation has said since the last call.
  ValidationLog take_validation_log();

 private:
  void create();
  void destroy();
  static VKAPI_ATTR VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                   VkDebugUtilsMessageTypeFlagsEXT types,
                                                   const VkDebugUtilsMessengerCallbackDataEXT* data,
                                                   void* self);

  VulkanOptions options_;
  uint32_t api_version_ = 0;
  std::vector<std::string> instance_extensions_;
  VkInstance instance_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  std::vector<Adapter> adapters_;
  std::mutex log_mutex_;
  ValidationLog log_;
};

}  // namespace vkpool
