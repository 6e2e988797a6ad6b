#pragma once

#include <memory>

#include "core/result.h"
#include "vkpool/device.h"
#include "vulkan/instance.h"
#include "vulkan/resource.h"

namespace vkpool {

/// A logical device on a real driver. Each replay opens its own, so that no policy inherits
/// another's state and a lost device ends only one run.
class VulkanDevice : public Device {
 public:
  /// `device_addresses` makes all memory fit for buffers with that usage. Throws a DeviceError.
  static std::unique_ptr<VulkanDevice> open(Instance& instance, const Adapter& adapter,
                                            bool device_addresses = false);

  /// Wraps an application's device, and never closes that device.
  static std::unique_ptr<VulkanDevice> borrow(Context& context);

  virtual const Resource& resource(ResourceId id) const = 0;
  /// A borrowed device leaves each view's bind to its caller, who reports the success here.
  virtual void mark_bound(ResourceId view) = 0;
  /// The memory stays mapped until it is freed. Throws CallFailed.
  virtual std::byte* map(MemoryId memory) = 0;

  /// Destroys the logical device, which is when validation reports leaks. No call may follow.
  virtual DriverReport close() = 0;
};

}  // namespace vkpool
