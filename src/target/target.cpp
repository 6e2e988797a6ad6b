#include "target/target.h"

#include <algorithm>

#include "core/error.h"
#include "core/options.h"
#include "core/suggest.h"
#include "core/text.h"
#include "engine/recorded.h"
#include "plan/trace_plan.h"
#include "policy/registry.h"
#include "sim/sim_device.h"
#include "vulkan/vulkan_device.h"

namespace vkpool {
namespace {

bool uses_device_addresses(const Trace& trace) {
  return std::ranges::any_of(trace.specs, [](const RequestSpec& spec) {
    return spec.image == kNone && (spec.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
  });
}

}  // namespace

DeviceChoice parse_device(std::string_view text) {
  const auto [name, settings] = split_name(text);
  const std::string family = to_lower(name);
  const std::string selector(trim(settings));
  if (family != "vulkan" && family != "sim") {
    throw InputError(unknown_name(
        "device", text,
        {"vulkan", "vulkan:N", "vulkan:NAME-PART", "sim", "sim:PROFILE", "sim:FILE.json"}));
  }
  if (selector.empty() && text.find(':') != std::string_view::npos)
    fail("the device {} has nothing after its colon; name one, or drop the colon", quote(text));
  return {family == "vulkan", selector};
}

const char* real_device_option(const TargetOptions& options) {
  if (options.vulkan.validate) return "--validate";
  if (!options.vulkan.layers.empty()) return "--layer";
  if (!options.vulkan.extensions.empty()) return "--extension";
  return options.kind.empty() ? nullptr : "--device-type";
}

NamedPolicy parse_named_policy(const std::string& text) {
  const auto [name, settings] = split_name(text);
  if (to_lower(trim(text)) == kRecordedPolicy) return {text};
  if (to_lower(name) != kPlannedPolicy) return {text, parse_policy(text)};
  try {
    const Options options(kPlannedOptions, settings);
    return {text, {.handles_granularity = true}, planned_layout(options.size("steps"))};
  } catch (const InputError& error) {
    fail("policy {}: {}", kPlannedPolicy, error.what());
  }
}

std::mutex& serial_policy_mutex() {
  static std::mutex mutex;
  return mutex;
}

Target::Target(const TargetOptions& options, std::string_view device, bool verify) {
  const DeviceChoice choice = parse_device(device);
  if (!choice.real) {
    if (const char* option = verify ? "--verify" : real_device_option(options)) {
      fail("{} needs a real device; use -d vulkan, or drop it", option);
    }
    DeviceProfile profile = choice.selector.empty() ? DeviceProfile{ideal_device_info()}
                                                    : find_profile(choice.selector);
    warnings_ = std::move(profile.warnings);
    info_ = std::move(profile.info);
    rules_ = std::move(profile.rules);
    return;
  }
  instance_ = std::make_unique<Instance>(options.vulkan);
  adapter_ = &select_adapter(instance_->adapters(), choice.selector, options.kind);

  info_ = adapter_->info;
}

DeviceProfile Target::profile() const {
  if (!is_real()) return {info_, rules_};
  DeviceProfile profile{info_, learn_requirements(*VulkanDevice::open(*instance_, *adapter_))};
  profile.info.source = "vkpool devices --export";
  return profile;
}

std::vector<Demand> Target::demands(const Trace& trace, DeviceInfo& info) const {
  const std::unique_ptr<Device> device =
      is_real() ? std::unique_ptr<Device>(
                      VulkanDevice::open(*instance_, *adapter_, uses_device_addresses(trace)))
                : std::make_unique<SimDevice>(info_, rules_);
  std::vector<Demand> demands = demands_on(*device, trace);
  info = device->info();
  return demands;
}

Result Target::run(const Trace& trace, const NamedPolicy& policy, ReplayOptions options) const {
  options.layout = policy.layout;
  std::unique_lock lock(serial_policy_mutex(), std::defer_lock);
  if (policy.factory.serial) lock.lock();

  Result result;
  if (policy.is_recorded()) {
    result = replay_recorded(trace, info_, options);
  } else if (is_real()) {
    try {
      const auto device = VulkanDevice::open(*instance_, *adapter_, uses_device_addresses(trace));
      opened_once_ = true;
      result = replay(trace, policy.factory, *device, options);
      result.driver = device->close();
    } catch (const DeviceError& error) {
      // A device that was lost may not open again; the results so far are still worth having.
      if (!opened_once_) throw;
      result = {.trace = trace.name,
                .device = info_.id,
                .failure = Failure{Status::device_lost, error.what()},
                .driver = DriverReport{}};
    }
  } else {
    SimDevice device(info_, rules_);
    result = replay(trace, policy.factory, device, options);
  }
  result.policy = policy.name;
  return result;
}

}  // namespace vkpool
