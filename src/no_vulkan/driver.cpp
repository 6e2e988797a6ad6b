#include "device/driver.h"
#include "core/error.h"

namespace vkpool {
namespace {

[[noreturn]] void refuse_real_device() {
  fail<DeviceError>(
      "this vkpool is the simulator alone, built without Vulkan; use -d sim, or build it with "
      "-DVKPOOL_VULKAN=ON");
}

}  // namespace

std::unique_ptr<Driver> open_driver(const VulkanOptions& /*options*/, std::string_view /*selector*/,
                                    std::string_view /*kind*/) {
  refuse_real_device();
}

std::vector<DeviceListing> list_real_devices(const VulkanOptions& /*options*/,
                                             std::string_view /*selector*/,
                                             std::string_view /*kind*/) {
  refuse_real_device();
}

}  // namespace vkpool
