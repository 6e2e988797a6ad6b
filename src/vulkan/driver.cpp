#include "device/driver.h"
#include "core/error.h"
#include "vulkan/vulkan_device.h"

namespace vkpool {
namespace {

class VulkanDriver final : public Driver {
 public:
  VulkanDriver(const VulkanOptions& options, std::string_view selector, std::string_view kind)
      : instance_(options),
        adapter_(select_adapter(instance_.adapters(), selector, kind)),
        info_(adapter_.sparse_queue_family ? VulkanDevice::open(instance_, adapter_)->info()
                                           : adapter_.info) {}

  const DeviceInfo& info() const override { return info_; }

  DriverReport with_device(bool device_addresses,
                           const std::function<void(Device&)>& work) override {
    const auto device = VulkanDevice::open(instance_, adapter_, device_addresses);
    work(*device);
    return device->close();
  }

 private:
  Instance instance_;
  const Adapter& adapter_;
  /// Only a logical device can tell the limits of sparse binding.
  DeviceInfo info_;
};

void examine(Device& device, DeviceListing& listing) {
  listing.info = device.info();
  listing.probes = probe_requirements(device);
  listing.bind_cost = measure_bind_cost(device);
}

}  // namespace

std::unique_ptr<Driver> open_driver(const VulkanOptions& options, std::string_view selector,
                                    std::string_view kind) {
  return std::make_unique<VulkanDriver>(options, selector, kind);
}

std::vector<DeviceListing> list_real_devices(const VulkanOptions& options,
                                             std::string_view selector, std::string_view kind) {
  Instance instance(options);
  const Adapter& chosen = select_adapter(instance.adapters(), selector, kind);
  const Adapter& best = select_adapter(instance.adapters(), "", "");
  std::vector<DeviceListing> listings;
  for (const Adapter& adapter : instance.adapters()) {
    if (!adapter.matches(selector, kind)) continue;
    DeviceListing listing{fmt::format("vulkan:{}", adapter.index), adapter.info, &adapter == &best,
                          adapter.unusable};
    try {
      if (adapter.unusable.empty()) examine(*VulkanDevice::open(instance, adapter), listing);
    } catch (const DeviceError& error) {
      if (&adapter == &chosen) throw;
      listing.unusable = error.what();
    }
    listings.push_back(std::move(listing));
  }
  return listings;
}

}  // namespace vkpool
