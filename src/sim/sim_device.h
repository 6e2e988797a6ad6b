#pragma once

#include <utility>

#include "device/memory_type.h"
#include "sim/requirements.h"
#include "vkpool/device.h"

namespace vkpool {

/// `sim`: one unlimited memory type, granularity 1, and requests that need exactly their size.
DeviceInfo ideal_device_info();

/// A device with no memory behind it. The ledger enforces whatever limits `info` states.
class SimDevice : public Device {
 public:
  /// A resource that no rule covers needs exactly its size.
  explicit SimDevice(DeviceInfo info = ideal_device_info(), RequirementRules rules = {})
      : info_(std::move(info)), rules_(std::move(rules)) {
    for (size_t type = 0; type < info_.types.size(); ++type)
      lazy_types_ |= is_lazy(info_.types[type]) ? 1U << type : 0;
  }

  const DeviceInfo& info() const override { return info_; }

  Outcome<MemoryId> allocate(uint32_t /*type*/, uint64_t /*size*/,
                             std::optional<ResourceId> /*dedicated_to*/) override {
    return MemoryId{0};
  }
  void free(MemoryId /*memory*/) override {}

  bool has_handles() const override { return false; }
  Outcome<CreatedResource> create(const ResourceDesc& desc) override;
  std::optional<Failure> bind(ResourceId /*resource*/, MemoryId /*memory*/,
                              uint64_t /*offset*/) override {
    return std::nullopt;
  }
  void destroy(ResourceId /*resource*/) override {}

  Outcome<bool> write(ResourceId /*resource*/, const Pattern& /*pattern*/) override {
    return false;
  }
  Outcome<bool> check(ResourceId /*resource*/, const Pattern& /*pattern*/,
                      uint64_t /*ticket*/) override {
    return false;
  }
  std::optional<Failure> finish() override { return std::nullopt; }
  std::optional<Mismatch> mismatch() const override { return std::nullopt; }

 private:
  DeviceInfo info_;
  RequirementRules rules_;
  uint32_t lazy_types_ = 0;
};

}  // namespace vkpool
