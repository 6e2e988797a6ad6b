#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "engine/replay.h"
#include "sim/profile.h"
#include "vulkan/instance.h"

// From the names that users type to a policy and a device that can run.

namespace vkpool {

struct TargetOptions {
  /// The values of `--device`; none for the command's default.
  std::vector<std::string> devices;
  /// The value of `--device-type`.
  std::string kind;
  VulkanOptions vulkan;
};

/// The first option given that only a real device can honour; null if none is.
const char* real_device_option(const TargetOptions& options);

struct DeviceChoice {
  bool real = false;
  /// What follows the colon.
  std::string selector;
};

/// Throws an InputError, as does `parse_named_policy`.
DeviceChoice parse_device(std::string_view text);

/// A policy as the user typed it.
struct NamedPolicy {
  std::string name;
  /// Empty for `recorded` and `planned`.
  PolicyFactory factory;
  /// Only for `planned`.
  MakeLayout layout;

  bool is_recorded() const { return !factory.create && !layout; }
};

NamedPolicy parse_named_policy(const std::string& text);

/// Held while the code of a policy runs whose instances may share state.
std::mutex& serial_policy_mutex();

/// The device that a command runs on, real or simulated.
class Target {
 public:
  /// Throws an InputError or a DeviceError. A real device is never replaced by a simulated one.
  Target(const TargetOptions& options, std::string_view device, bool verify);

  const DeviceInfo& info() const { return info_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// The name in its results.
  void rename(std::string id) { info_.id = std::move(id); }
  bool is_real() const { return adapter_ != nullptr; }

  /// For a real device, with what it requires of buffers and images.
  DeviceProfile profile() const;

  /// Also gives the device's `info`, which then says whether these are estimates.
  std::vector<Demand> demands(const Trace& trace, DeviceInfo& info) const;

  /// On a device opened for this run alone. Simulated runs may go in parallel.
  Result run(const Trace& trace, const NamedPolicy& policy, ReplayOptions options) const;

 private:
  std::unique_ptr<Instance> instance_;
  const Adapter* adapter_ = nullptr;
  DeviceInfo info_;
  RequirementRules rules_;
  std::vector<std::string> warnings_;
  mutable bool opened_once_ = false;
};

}  // namespace vkpool
