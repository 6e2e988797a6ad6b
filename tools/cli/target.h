#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/replay.h"
#include "report/listings.h"
#include "sim/profile.h"
#include "vulkan/instance.h"

namespace vkpool {

struct TargetOptions {
  /// The values of `--device`; none for the command's default.
  std::vector<std::string> devices;
  /// The value of `--device-type`.
  std::string kind;
  VulkanOptions vulkan;
};

std::string parse_device_kind(std::string_view text);

/// A policy as the user typed it.
struct NamedPolicy {
  std::string name;
  /// Empty for `recorded` and `planned`.
  PolicyFactory factory;
  /// Only for `planned`.
  MakeLayout layout;

  bool is_recorded() const { return !factory.create && !layout; }
};

/// `names`, or `defaults` if there are none, each once. Throws an InputError.
std::vector<NamedPolicy> parse_policies(const std::vector<std::string>& names,
                                        const std::vector<std::string>& defaults);

/// With `recorded` last if the trace has reservations, and otherwise without it.
std::vector<NamedPolicy> with_recorded(std::vector<NamedPolicy> policies, const Trace& trace);

/// The device that a command runs on, real or simulated.
class Target {
 public:
  /// Throws an InputError or a DeviceError. A real device is never replaced by a simulated one.
  Target(const TargetOptions& options, std::string_view device, bool verify);

  const DeviceInfo& info() const { return info_; }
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
  mutable bool opened_once_ = false;
};

/// The device that the options name, or else `usual`. Throws an InputError if they name several.
Target open_target(const TargetOptions& options, std::string_view usual, bool verify);
/// Each that they name, or else those of `usual`, once.
std::vector<Target> open_targets(const TargetOptions& options,
                                 const std::vector<std::string>& usual, bool verify);
/// How many runs may go at once, if the user wants `jobs`. A real device takes one at a time.
size_t threads_for(const std::vector<Target>& targets, std::optional<uint64_t> jobs);

/// Every device that the options allow. Without a driver there are only the simulated ones, and a
/// warning, unless a real one was asked for.
std::vector<DeviceListing> list_devices(const TargetOptions& options);

}  // namespace vkpool
