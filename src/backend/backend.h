#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backend/named_policy.h"
#include "device/driver.h"
#include "engine/replay.h"
#include "sim/profile.h"

namespace vkpool {

struct DeviceOptions {
  /// The values of `--device`. If there are none, the command uses its default.
  std::vector<std::string> devices;
  /// The value of `--device-type`.
  std::string kind;
  VulkanOptions vulkan;
};

/// Returns the first given option that needs a real device, or null if there is none.
const char* real_device_option(const DeviceOptions& options);

struct DeviceChoice {
  bool real = false;
  /// The text after the colon in `--device`.
  std::string selector;
};

/// Throws an InputError.
DeviceChoice parse_device(std::string_view text);

/// The device that a command runs on, real or simulated.
class Backend {
 public:
  /// Throws an InputError or a DeviceError. A real device is never replaced by a simulated one.
  Backend(const DeviceOptions& options, std::string_view device, bool verify);

  const DeviceInfo& info() const { return info_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// Sets the name that results give this device.
  void rename(std::string id) { info_.id = std::move(id); }
  bool is_real() const { return driver_ != nullptr; }

  /// Returns the profile of a real device, including what it requires of buffers and images.
  DeviceProfile profile() const;

  /// Returns what each spec of the trace needs here. `info` then says if those are estimates.
  std::vector<ResolvedSpec> resolve(const Trace& trace, DeviceInfo& info) const;

  /// Replays on a device that is opened for this run alone. Simulated runs may go in parallel.
  Result run(const Trace& trace, const NamedPolicy& policy, ReplayOptions options) const;

 private:
  /// Lends `work` a new device, real or simulated. Returns a report only for a real device.
  std::optional<DriverReport> with_device(const Trace& trace,
                                          const std::function<void(Device&)>& work) const;

  std::unique_ptr<Driver> driver_;
  DeviceInfo info_;
  RequirementRules rules_;
  std::vector<std::string> warnings_;
  std::string assumptions_;
  mutable bool opened_once_ = false;
};

}  // namespace vkpool
