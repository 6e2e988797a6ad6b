#include "backend/backend.h"

#include <algorithm>

#include "core/error.h"
#include "core/options.h"
#include "core/suggest.h"
#include "core/text.h"
#include "core/vulkan_flags.h"
#include "engine/recorded.h"
#include "policy/registry.h"
#include "sim/sim_device.h"

namespace vkpool {
namespace {

bool uses_device_addresses(const Trace& trace) {
  return std::ranges::any_of(trace.specs, [](const RequestSpec& spec) {
    return spec.image == kNone && (spec.usage & kDeviceAddressUsage) != 0;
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

const char* real_device_option(const DeviceOptions& options) {
  if (options.vulkan.validate) return "--validate";
  if (!options.vulkan.layers.empty()) return "--layer";
  if (!options.vulkan.extensions.empty()) return "--extension";
  return options.kind.empty() ? nullptr : "--device-type";
}

Backend::Backend(const DeviceOptions& options, std::string_view device, bool verify) {
  const DeviceChoice choice = parse_device(device);
  if (!choice.real) {
    if (const char* option = verify ? "--verify" : real_device_option(options)) {
      fail("{} needs a real device; use -d vulkan, or drop it", option);
    }
    DeviceProfile profile = choice.selector.empty() ? DeviceProfile{ideal_device_info()}
                                                    : find_profile(choice.selector);
    assumptions_ = std::move(profile.assumptions);
    warnings_ = std::move(profile.warnings);
    info_ = std::move(profile.info);
    rules_ = std::move(profile.rules);
    return;
  }
  driver_ = open_driver(options.vulkan, choice.selector, options.kind);
  info_ = driver_->info();
}

std::optional<DriverReport> Backend::with_device(const Trace& trace,
                                                 const std::function<void(Device&)>& work) const {
  if (is_real()) return driver_->with_device(uses_device_addresses(trace), work);
  SimDevice device(info_, rules_);
  work(device);
  return std::nullopt;
}

DeviceProfile Backend::profile() const {
  DeviceProfile profile{info_, rules_};
  if (!is_real()) return profile;
  with_device({}, [&](Device& device) { profile.rules = learn_requirements(device); });
  profile.info.source = "vkpool devices --export";
  return profile;
}

std::vector<ResolvedSpec> Backend::resolve(const Trace& trace, DeviceInfo& info) const {
  std::vector<ResolvedSpec> resolved_specs;
  with_device(trace, [&](Device& device) {
    resolved_specs = resolve_specs(device, trace);
    info = device.info();
  });
  return resolved_specs;
}

Result Backend::run(const Trace& trace, const NamedPolicy& policy, ReplayOptions options) const {
  options.layout = policy.layout;
  std::unique_lock lock(serial_policy_mutex(), std::defer_lock);
  if (policy.factory.serial) lock.lock();

  Result result;
  const auto replay_on = [&](Device& device) {
    if (is_real()) opened_once_ = true;
    result = replay(trace, policy.factory_for(trace), device, options);
  };
  try {
    if (policy.is_recorded()) {
      result = replay_recorded(trace, info_, options);
    } else {
      std::optional<DriverReport> report = with_device(trace, replay_on);
      result.driver = std::move(report);
    }
  } catch (const DeviceError& error) {
    // A device that was lost may not open again, and the results so far are still worth having.
    if (!opened_once_) throw;
    result = {.trace = trace.name,
              .device = info_.id,
              .failure = Failure{Status::device_lost, error.what()},
              .driver = DriverReport{}};
  }
  result.policy = policy.name;
  if (!assumptions_.empty())
    result.caveats.push_back(
        {caveat_kind::kDeviceAssumed, fmt::format("{}: {}", info_.id, assumptions_)});
  return result;
}

}  // namespace vkpool
