#include "cli/target.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <thread>

#include "cli/console.h"
#include "core/error.h"
#include "core/process.h"
#include "core/suggest.h"
#include "core/text.h"
#include "engine/recorded.h"
#include "plan/trace_plan.h"
#include "policy/registry.h"
#include "sim/sim_device.h"
#include "vulkan/vulkan_device.h"

namespace vkpool {
namespace {

/// Held while the code of a policy runs whose instances may share state.
std::mutex serial_policies;

struct DeviceChoice {
  bool real = false;
  /// What follows the colon.
  std::string selector;
};

DeviceChoice parse_device(std::string_view text) {
  const size_t colon = text.find(':');
  const std::string family = to_lower(trim(text.substr(0, colon)));
  const std::string selector(colon == std::string_view::npos ? "" : trim(text.substr(colon + 1)));
  if (family != "vulkan" && family != "sim") {
    throw InputError(unknown_name(
        "device", text,
        {"vulkan", "vulkan:N", "vulkan:NAME-PART", "sim", "sim:PROFILE", "sim:FILE.json"}));
  }
  if (colon != std::string_view::npos && selector.empty())
    fail("the device {} has nothing after its colon; name one, or drop the colon", quote(text));
  return {family == "vulkan", selector};
}

/// The first option given that only a real device can honour.
const char* real_device_option(const TargetOptions& options) {
  if (options.vulkan.validate) return "--validate";
  if (!options.vulkan.layers.empty()) return "--layer";
  if (!options.vulkan.extensions.empty()) return "--extension";
  return options.kind.empty() ? nullptr : "--device-type";
}

bool uses_device_addresses(const Trace& trace) {
  return std::ranges::any_of(trace.specs, [](const RequestSpec& spec) {
    return spec.image == kNone && (spec.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
  });
}

void list_real_devices(const TargetOptions& options, const std::string& selector,
                       std::vector<DeviceListing>& listings) {
  Instance instance(options.vulkan);
  const Adapter& chosen = select_adapter(instance.adapters(), selector, options.kind);
  const Adapter& best = select_adapter(instance.adapters(), "", "");
  for (const Adapter& adapter : instance.adapters()) {
    if (!adapter.matches(selector, options.kind)) continue;
    DeviceListing listing{fmt::format("vulkan:{}", adapter.index), adapter.info, &adapter == &best,
                          adapter.unusable};
    try {
      if (adapter.unusable.empty())
        listing.probes = probe_requirements(*VulkanDevice::open(instance, adapter));
    } catch (const DeviceError& error) {
      if (&adapter == &chosen) throw;
      listing.unusable = error.what();
    }
    listings.push_back(std::move(listing));
  }
}

NamedPolicy parse_named_policy(const std::string& text) {
  const size_t colon = std::min(text.find(':'), text.size());
  if (to_lower(trim(text)) == kRecordedPolicy) return {text};
  if (to_lower(trim(text.substr(0, colon))) != kPlannedPolicy) return {text, parse_policy(text)};
  try {
    const Options options(kPlannedOptions, text.substr(std::min(colon + 1, text.size())));
    return {text, {.handles_granularity = true}, planned_layout(options.size("steps"))};
  } catch (const InputError& error) {
    fail("policy {}: {}", kPlannedPolicy, error.what());
  }
}

}  // namespace

std::string parse_device_kind(std::string_view text) {
  const std::vector<std::string> kinds{"cpu", "gpu", "integrated-gpu", "discrete-gpu",
                                       "virtual-gpu"};
  std::string kind = replace_all(to_lower(text), "_", "-");
  if (std::ranges::count(kinds, kind) == 0)
    throw InputError(unknown_name("device type", text, kinds));
  return kind;
}

std::vector<NamedPolicy> parse_policies(const std::vector<std::string>& names,
                                        const std::vector<std::string>& defaults) {
  std::vector<NamedPolicy> policies;
  for (const std::string& name : names.empty() ? defaults : names) {
    if (plugin_settings(name)) guard_against_plugins();
    if (std::ranges::count(policies, name, &NamedPolicy::name) == 0)
      policies.push_back(parse_named_policy(name));
  }
  return policies;
}

std::vector<NamedPolicy> with_recorded(std::vector<NamedPolicy> policies, const Trace& trace) {
  const auto asked = std::ranges::find_if(policies, &NamedPolicy::is_recorded);
  const NamedPolicy recorded{asked == policies.end() ? kRecordedPolicy : asked->name};
  const bool nothing_else =
      std::erase_if(policies, std::mem_fn(&NamedPolicy::is_recorded)) > 0 && policies.empty();
  if (!trace.reservations.empty() || nothing_else) policies.push_back(recorded);
  return policies;
}

Target::Target(const TargetOptions& options, std::string_view device, bool verify) {
  const DeviceChoice choice = parse_device(device);
  if (!choice.real) {
    if (const char* option = verify ? "--verify" : real_device_option(options)) {
      fail("{} needs a real device; use -d vulkan, or drop it", option);
    }
    DeviceProfile profile = choice.selector.empty() ? DeviceProfile{ideal_device_info()}
                                                    : find_profile(choice.selector);
    std::ranges::for_each(profile.warnings, print_warning);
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

Target open_target(const TargetOptions& options, std::string_view usual, bool verify) {
  if (options.devices.size() > 1)
    fail("this command takes one device; -d repeats in compare and gate");
  return Target(options, options.devices.empty() ? usual : options.devices.front(), verify);
}

std::vector<Target> open_targets(const TargetOptions& options,
                                 const std::vector<std::string>& usual, bool verify) {
  std::vector<Target> targets;
  std::set<std::string> ids;
  for (const std::string& device : options.devices.empty() ? usual : options.devices) {
    if (!ids.insert(targets.emplace_back(options, device, verify).info().id).second)
      targets.pop_back();
  }
  return targets;
}

size_t threads_for(const std::vector<Target>& targets, std::optional<uint64_t> jobs) {
  constexpr uint64_t kMostThreads = 256;
  if (std::ranges::any_of(targets, &Target::is_real)) return 1;
  return std::clamp<uint64_t>(jobs.value_or(std::thread::hardware_concurrency()), 1, kMostThreads);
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
  std::unique_lock lock(serial_policies, std::defer_lock);
  if (policy.factory.serial) lock.lock();

  Result result;
  if (policy.is_recorded()) {
    result = replay_recorded(trace, options);
    result.device = info_.id;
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

std::vector<DeviceListing> list_devices(const TargetOptions& options) {
  if (options.devices.size() > 1) fail("devices takes one -d; without it, all are listed");
  const bool all = options.devices.empty() && real_device_option(options) == nullptr;
  const DeviceChoice choice =
      parse_device(options.devices.empty() ? "vulkan" : options.devices.front());
  std::vector<DeviceListing> listings;
  try {
    if (choice.real) list_real_devices(options, choice.selector, listings);
  } catch (const DeviceError& error) {
    if (!all) throw;
    print_warning(error.what());
  }
  if (!choice.real && !choice.selector.empty()) {
    const DeviceInfo info = open_target(options, "", /*verify=*/false).info();
    return {{info.id, info}};
  }
  if (!all && choice.real) return listings;
  listings.push_back({"sim", ideal_device_info()});
  for (const DeviceProfile& profile : built_in_profiles())
    listings.push_back({profile.info.id, profile.info});
  return listings;
}

}  // namespace vkpool
