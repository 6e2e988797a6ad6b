#pragma once

#include <functional>
#include <memory>

#include "core/result.h"
#include "vkpool/device.h"
#include "vulkan/instance.h"
#include "vulkan/memory.h"
#include "vulkan/resource.h"

namespace vkpool {

/// A logical device on a real driver. Each replay opens its own, so that no policy inherits
/// another's state and a lost device ends only one run.
class VulkanDevice : public Device {
 public:
  /// `device_addresses` makes all memory fit for buffers with that usage. Throws a DeviceError.
  static std::unique_ptr<VulkanDevice> open(Instance& instance, const Adapter& adapter,
                                            bool device_addresses = false);

  /// Wraps an application's device, and never closes that device. `info` is the adapter's, with any
  /// limits that the application has changed.
  static std::unique_ptr<VulkanDevice> borrow(Context& context, DeviceInfo info,
                                              MemorySource& source);

  virtual const DeviceMemory& memory(MemoryId id) const = 0;
  virtual const Resource& resource(ResourceId id) const = 0;
  /// A borrowed device leaves each view's bind to its caller, who reports the success here.
  virtual void mark_bound(ResourceId view) = 0;
  /// The memory stays mapped until it is unmapped or freed. Throws CallFailed.
  virtual std::byte* map(MemoryId memory) = 0;
  virtual void unmap(MemoryId memory) = 0;

  /// Destroys the logical device, which is when validation reports leaks. No call may follow.
  virtual DriverReport close() = 0;

 private:
  /// `finish_report` is called once the device has been closed.
  static std::unique_ptr<VulkanDevice> own(std::unique_ptr<Context> context, bool device_addresses,
                                           std::function<void(DriverReport&)> finish_report);
};

}  // namespace vkpool
