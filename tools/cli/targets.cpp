#include "cli/targets.h"

#include <algorithm>
#include <set>
#include <thread>

#include "cli/console.h"
#include "core/error.h"
#include "core/process.h"
#include "core/suggest.h"
#include "core/text.h"
#include "engine/recorded.h"
#include "policy/registry.h"
#include "sim/sim_device.h"
#include "vulkan/vulkan_device.h"

namespace vkpool {
namespace {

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

}  // namespace

std::vector<std::string> device_kinds() {
  return {"cpu", "gpu", "integrated-gpu", "discrete-gpu", "virtual-gpu"};
}

std::string parse_device_kind(std::string_view text) {
  const std::vector<std::string> kinds = device_kinds();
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

Target open_target(const TargetOptions& options, std::string_view usual, bool verify) {
  if (options.devices.size() > 1)
    fail("this command takes one device; -d repeats in compare and gate");
  return std::move(open_targets(options, {std::string(usual)}, verify).front());
}

std::vector<Target> open_targets(const TargetOptions& options,
                                 const std::vector<std::string>& usual, bool verify) {
  std::vector<Target> targets;
  std::set<std::string> ids;
  for (const std::string& device : options.devices.empty() ? usual : options.devices) {
    if (!ids.insert(targets.emplace_back(options, device, verify).info().id).second)
      targets.pop_back();
  }
  for (const Target& target : targets) std::ranges::for_each(target.warnings(), print_warning);
  return targets;
}

size_t threads_for(const std::vector<Target>& targets, std::optional<uint64_t> jobs) {
  constexpr uint64_t kMostThreads = 256;
  if (std::ranges::any_of(targets, &Target::is_real)) return 1;
  return std::clamp<uint64_t>(jobs.value_or(std::thread::hardware_concurrency()), 1, kMostThreads);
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
